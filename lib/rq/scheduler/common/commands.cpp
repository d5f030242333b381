#include "rq/scheduler/common/commands.hpp"

#include <filesystem>

#include "rq/base/error.hpp"

namespace rq {

SchedulerCommands::SchedulerCommands(const SiteSettings& site, const Strings& hidden_prefixes,
                                     const os::Environment& fixed)
    : site_(site), query_environment_(os::Environment::current()) {
  for (const std::string& prefix : hidden_prefixes) query_environment_.erase_prefix(prefix);
  for (const auto& [name, value] : site.env) query_environment_.set(name, value);
  query_environment_.erase("LANGUAGE");
  query_environment_.set("LC_ALL", "C");
  query_environment_.set("TZ", "UTC");
  for (const std::string& entry : fixed.entries()) {
    const auto [name, value] = split_once(entry, '=');
    query_environment_.set(name, value);
  }
}

std::string SchedulerCommands::program(std::string_view name) const {
  return (Path(site_.command_dir) / name).string();
}

bool SchedulerCommands::has_program(std::string_view name) const {
  return os::find_program(name, site_.command_dir.empty() ? os::search_path() : site_.command_dir)
      .has_value();
}

os::CommandResult SchedulerCommands::query(Strings argv, std::string input) const {
  argv.at(0) = program(argv.at(0));
  return os::run({.argv = std::move(argv),
                  .input = std::move(input),
                  .environment = query_environment_,
                  .deadline = site_.command_timeout});
}

std::string SchedulerCommands::output(Strings argv) const {
  os::CommandResult result = query(std::move(argv));
  if (!result.ok()) fail(result);
  return std::move(result.out);
}

os::CommandResult SchedulerCommands::change(Strings argv) const {
  argv.at(0) = program(argv.at(0));
  os::Environment environment = query_environment_;
  environment.erase("TZ");
  if (const std::string zone = os::variable("TZ"); !zone.empty()) environment.set("TZ", zone);
  return os::run(
      {.argv = std::move(argv), .environment = std::move(environment), .deadline = site_.command_timeout});
}

os::Environment SchedulerCommands::set_up(const Invocation& invocation) const {
  for (const auto& [path, bytes] : invocation.files) {
    os::write_file(path, bytes);
    if (bytes.starts_with("#!")) std::filesystem::permissions(path, std::filesystem::perms::owner_all);
  }
  os::Environment environment = invocation.environment;
  for (const auto& [name, value] : site_.env) environment.set(name, value);
  return environment;
}

os::Command SchedulerCommands::command_for(const Invocation& invocation) const {
  return {.argv = invocation.argv,
          .input = invocation.input,
          .environment = set_up(invocation),
          .directory = invocation.directory,
          .deadline = site_.command_timeout,
          .stop_on = invocation.stop_on};
}

void SchedulerCommands::start_early(const Invocation& invocation) {
  if (invocation.files.empty()) early_ = os::EarlyCommand::start(command_for(invocation));
}

os::CommandResult SchedulerCommands::send(const Invocation& invocation) const {
  try {
    const os::Command command = command_for(invocation);
    const std::unique_ptr<os::EarlyCommand> early = std::move(early_);
    return early && early->command() == command ? early->finish() : os::run(command);
  } catch (const std::runtime_error& error) {
    // All of these come before the command starts.
    return {.err = error.what(), .program = Path(invocation.argv.at(0)).filename().string()};
  }
}

void SchedulerCommands::fail(const os::CommandResult& result) {
  const bool missing = !result.started();
  throw UnreachableError(
      result.describe() +
      (missing ? "; load the scheduler's module, or set site.command_dir in the profile" : ""));
}

}  // namespace rq
