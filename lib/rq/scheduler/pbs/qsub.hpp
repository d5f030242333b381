// A call to qsub and its answer, as far as PBS and Torque agree on them.
#pragma once

#include "rq/os/process.hpp"
#include "rq/scheduler/pbs/options.hpp"
#include "rq/scheduler/types.hpp"

namespace rq::pbs {

/// `command` is qsub with the dialect's own words for the size and the array; the rest is added here. Of
/// `options`, the resources are the caller's to send.
Invocation qsub_invocation(Strings command, const Submission& submission, const OptionList& options,
                           Product product);

/// For Scheduler::files_of().
JobFiles job_files(const Submission& submission, const OptionList& options, Product product);

SubmitAnswer read_qsub_answer(const os::CommandResult& result, Product product);

}  // namespace rq::pbs
