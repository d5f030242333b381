// What rq sends to qsub and qalter, and what qsub answers.
#pragma once

#include <string>

#include "rq/os/process.hpp"
#include "rq/scheduler/gridengine/dialect.hpp"

namespace rq::gridengine {

/// The arguments of qsub, without its name, and the script as input. `environment` is the parallel
/// environment, or empty for none. Throws UnsupportedError.
Invocation qsub_invocation(const Submission& submission, const Dialect& dialect,
                           const std::string& environment);

/// For Scheduler::files_of().
JobFiles job_files(const Submission& submission, const Dialect& dialect);

/// Globs for the variables that Grid Engine sets in the job, those of `-v NAME=VALUE` among them.
Strings scheduler_variables(const Strings& directives);

SubmitAnswer read_answer(const os::CommandResult& result);

/// qalter's options for what changes in a job that now has the `current` resources. Throws UnsupportedError.
Strings qalter_options(const Change& change, const Resources& current, const Dialect& dialect,
                       const std::string& environment);

}  // namespace rq::gridengine
