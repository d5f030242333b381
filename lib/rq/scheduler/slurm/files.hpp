#pragma once

#include "rq/scheduler/types.hpp"

namespace rq::slurm {

/// Submission::output or, if that is empty, Slurm's default.
std::string output_or_default(const Submission& submission);

/// For Scheduler::files_of().
JobFiles job_files(const Submission& submission);

}  // namespace rq::slurm
