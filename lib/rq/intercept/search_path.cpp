#include "rq/intercept/search_path.hpp"

#include <cstdlib>

#include <fmt/format.h>

#include "rq/os/process.hpp"

namespace rq {
namespace {

constexpr const char* interception_variable = "RQ_INTERCEPT";
constexpr std::string_view front_end_folder = "libexec/rq/slurm";

}  // namespace

os::Environment intercepting_environment(const Interception& interception) {
  const Path folder = os::helper_folder() / "slurm";
  if (!os::file_exists(folder / "sbatch"))
    throw Error(
        fmt::format("rq's own sbatch is not in {}; install all of rq, not only bin", folder.string()));
  if (contains(folder.string(), ":"))
    throw Error(fmt::format("PATH cannot hold {}; install rq in a folder without a colon", folder.string()));
  os::Environment environment = os::Environment::current();
  environment.set("PATH", fmt::format("{}:{}", folder.string(), os::search_path()));
  environment.set(interception_variable,
                  fmt::format("{}:{}", interception.workflow, interception.ledger.string()));
  return environment;
}

std::optional<Interception> leave_interception() {
  if (const std::string path = os::variable("PATH"); contains(path, front_end_folder)) {
    std::vector<std::string_view> folders = split(path, ':');
    std::erase_if(folders, [](std::string_view folder) { return folder.ends_with(front_end_folder); });
    setenv("PATH", join(folders, ":").c_str(), 1);
  }
  const std::string value = os::variable(interception_variable);
  unsetenv(interception_variable);
  const auto [number, ledger] = split_once(value, ':');
  const auto workflow = to_integer(number);
  return workflow && !ledger.empty() ? std::optional{Interception{*workflow, ledger}} : std::nullopt;
}

std::optional<Path> real_command(std::string_view name, std::string_view folders) {
  for (const std::string_view folder : split(folders, ':')) {
    auto found = os::find_program(name, folder.empty() ? "." : folder);
    std::error_code ignored;
    if (found && std::filesystem::canonical(*found, ignored).filename() != os::own_executable().filename())
      return found;
  }
  return std::nullopt;
}

}  // namespace rq
