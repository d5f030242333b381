#include "support/test.hpp"

#include <cstdlib>
#include <ctime>

#include "rq/os/environment.hpp"
#include "rq/os/identity.hpp"

namespace rq::test {

std::optional<Path> shared_file(const Path& name) {
  const Path folder = os::variable("RQ_SHARED");
  Path path = (folder.empty() ? Path(RQ_SOURCE_DIR) / ".." / "shared" : folder) / name;
  if (os::file_exists(path)) return path;
  if (!os::variable("CI").empty()) FAIL(path << " is missing, and CI must run the tests that need it");
  WARN("SKIPPED: " << path << " is not here");
  return std::nullopt;
}

std::optional<std::string> shared_text(const Path& name) {
  const auto path = shared_file(name);
  return path ? os::read_file(*path) : std::nullopt;
}

ScratchFolder::ScratchFolder()
    : path_(std::filesystem::temp_directory_path() / ("rq-" + os::random_token())) {
  os::make_folders(path_);
}

ScratchFolder::~ScratchFolder() { os::remove_tree(path_); }

Path ScratchFolder::write(const Path& name, std::string_view bytes) const {
  os::write_file(path_ / name, bytes);
  return path_ / name;
}

Path ScratchFolder::write_program(const Path& name, std::string_view body) const {
  Path program = write(name, "#!/bin/bash\n" + std::string(body));
  std::filesystem::permissions(program, std::filesystem::perms::owner_all);
  return program;
}

ScopedVariable::ScopedVariable(std::string name, const std::string& value) : name_(std::move(name)) {
  if (const char* const previous = std::getenv(name_.c_str())) previous_ = previous;
  setenv(name_.c_str(), value.c_str(), 1);
  tzset();
}

ScopedVariable::~ScopedVariable() {
  previous_ ? setenv(name_.c_str(), previous_->c_str(), 1) : unsetenv(name_.c_str());
  tzset();
}

}  // namespace rq::test
