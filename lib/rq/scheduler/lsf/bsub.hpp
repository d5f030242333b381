// A call to bsub, and its answer.
#pragma once

#include <string>
#include <string_view>

#include "rq/os/process.hpp"
#include "rq/scheduler/lsf/options.hpp"

namespace rq::lsf {

/// A job's description starts with this and the submission's token.
inline constexpr std::string_view token_label = "rq:";

/// Throws UnsupportedError.
Invocation bsub_invocation(const std::string& program, const Submission& submission, const Dialect& dialect);

/// For Scheduler::files_of().
JobFiles job_files(const Submission& submission);

SubmitAnswer read_bsub_answer(const os::CommandResult& result);

/// Whether the text is a job's number. Zero is not, since bkill takes it for every job.
bool is_job_number(std::string_view text);

}  // namespace rq::lsf
