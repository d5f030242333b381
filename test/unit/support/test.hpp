#pragma once

// Debian has Catch2 2.x and conda-forge 3.x.
#if __has_include(<catch2/catch_all.hpp>)
#include <catch2/catch_all.hpp>
using Catch::Approx;
#else
#include <catch2/catch.hpp>
#endif

#include <optional>
#include <string>

#include "rq/base/error.hpp"
#include "rq/os/files.hpp"

namespace rq::test {

/// A file of other people's data, from $RQ_SHARED or the `shared` folder beside the checkout. If it is absent
/// this warns and gives nothing, so that the test can return; under CI it fails the test.
std::optional<Path> shared_file(const Path& name);

/// The same file's bytes.
std::optional<std::string> shared_text(const Path& name);

/// A folder that is removed with this object.
class ScratchFolder {
 public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  const Path& path() const { return path_; }
  Path write(const Path& name, std::string_view bytes) const;
  /// Writes a bash script with this body, such as a stand-in for a scheduler's command.
  Path write_program(const Path& name, std::string_view body) const;

 private:
  Path path_;
};

/// Sets an environment variable for as long as it lives.
class ScopedVariable {
 public:
  ScopedVariable(std::string name, const std::string& value);
  ScopedVariable(const ScopedVariable&) = delete;
  ScopedVariable& operator=(const ScopedVariable&) = delete;
  ~ScopedVariable();

 private:
  std::string name_;
  std::optional<std::string> previous_;
};

/// The message of the Error that `action` throws; the test fails if there is none.
template <typename Action>
std::string error_of(Action action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  FAIL("no error was thrown");
  return "";
}

/// Matches text that holds `part`: CHECK_THAT(message, mentions("line 3")).
inline auto mentions(const std::string& part) {
#if __has_include(<catch2/catch_all.hpp>)
  return Catch::Matchers::ContainsSubstring(part);
#else
  return Catch::Matchers::Contains(part);
#endif
}

}  // namespace rq::test
