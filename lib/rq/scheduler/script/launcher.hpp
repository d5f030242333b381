// The job script for schedulers that show a job's environment to everybody, and whose paths cannot hold every
// character. What they cannot carry, the script does for itself before it runs Submission::body.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "rq/scheduler/types.hpp"

namespace rq {

/// What stands for %j, %A, %a and %x in Submission::output.
struct OutputFields {
  std::string job;
  std::string array;
  std::string index;
  std::string name;
};

/// `literal` rewrites the text between the fields, if it is given.
std::string expand_output(std::string_view pattern, const OutputFields& fields,
                          const std::function<std::string(std::string_view)>& literal = nullptr);

/// Whether a path is free of all that a scheduler might expand, split at or trim.
bool is_plain_path(std::string_view path);

/// Bash that gives a job's number and its array index inside the job.
struct JobExpressions {
  std::string number;
  std::string index;
};

/// Bash that enters the submission's directory and, if it names an output, sends standard output there, with
/// standard error unless `keep_errors`. It ends the job if either fails.
std::string enter_and_redirect(const Submission& submission, const JobExpressions& job, bool keep_errors);

struct LauncherPlan {
  /// Bash that runs first, with the scheduler's variables and the job's arguments.
  std::string preamble;
  /// The script, not the scheduler, enters Submission::directory.
  bool enter_directory = false;
  /// A bash word for the file that the script opens as its output, if the scheduler does not.
  std::string output;
  /// That file takes standard error too.
  bool join_streams = true;
  /// As Traits::sandbox.
  std::string sandbox;
};

/// A whole script, which starts its body in the environment that `save_environment` left.
std::string launcher_script(const Submission& submission, const LauncherPlan& plan);

inline constexpr const char* environment_script_name = "environment.sh";
Path environment_file(const Submission& submission);

/// Bash that exports the variables, and leaves those that only `env` can set as its arguments. Those that
/// match one of the `scheduler_variables` globs keep the scheduler's value where it sets one.
std::string environment_script(const os::Environment& environment, const Strings& scheduler_variables);

/// Writes that script for Submission::environment to environment_file(). Throws Error.
void save_environment(const Submission& submission, const Strings& scheduler_variables);

}  // namespace rq
