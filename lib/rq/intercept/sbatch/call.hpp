// From one call of sbatch to a submission.
#pragma once

#include <optional>

#include "rq/intercept/managers.hpp"
#include "rq/intercept/submission.hpp"

namespace rq {

struct SbatchCall {
  /// For Scheduler::read_directives().
  Strings directives;
  std::optional<Script> script;
  Strings script_arguments;
  ManagerJob manager;
  /// It asks for help or the like, which only the real command can give.
  bool submits_nothing = false;
  bool is_quiet = false;
};

/// Without its script. Gives the script's path, "-" for standard input, or nothing. Throws InputError.
std::optional<std::string> read_sbatch_arguments(const Strings& arguments, SbatchCall& call);
/// Also reads the script, from standard input if need be.
SbatchCall read_sbatch_call(const Strings& arguments);

/// Throws Error for what the site cannot do, naming the option.
WorkflowSubmission submission_for_call(const Site& site, const Workflow& workflow, SbatchCall call);

}  // namespace rq
