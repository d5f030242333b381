#pragma once

#include <memory>
#include <string>

#include "rq/os/process.hpp"
#include "rq/scheduler/types.hpp"

namespace rq {

/// Runs a scheduler's commands from the site's `command_dir`, each within `command_timeout`.
class SchedulerCommands {
 public:
  /// Queries run in the C locale and UTC, without the variables that start with one of `hidden_prefixes`,
  /// and with `fixed` added.
  SchedulerCommands(const SiteSettings& site, const Strings& hidden_prefixes,
                    const os::Environment& fixed = {});

  /// `name` in `command_dir`, or as it is.
  std::string program(std::string_view name) const;
  bool has_program(std::string_view name) const;

  /// Runs a query, an update or a cancellation. The first word is the command's bare name.
  os::CommandResult query(Strings argv, std::string input = "") const;
  /// The same in the user's time zone, for an update that may name a time of day.
  os::CommandResult change(Strings argv) const;
  /// The output of a query that must exit with 0; else throws UnreachableError.
  std::string output(Strings argv) const;
  /// Sets the invocation up and runs it.
  os::CommandResult send(const Invocation& invocation) const;
  /// For a command that does nothing until it has read its input: starts it, for the next `send` to finish.
  void start_early(const Invocation& invocation);

  /// The invocation's environment with the site's `env` added, after writing its files. Throws
  /// std::runtime_error.
  os::Environment set_up(const Invocation& invocation) const;
  /// The error for a query whose answer cannot be used.
  [[noreturn]] static void fail(const os::CommandResult& result);

 private:
  os::Command command_for(const Invocation& invocation) const;

  SiteSettings site_;
  os::Environment query_environment_;
  mutable std::unique_ptr<os::EarlyCommand> early_;
};

}  // namespace rq
