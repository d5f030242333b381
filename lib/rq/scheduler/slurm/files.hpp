#pragma once

#include "rq/scheduler/types.hpp"

namespace rq::slurm {

/// For Scheduler::files_of().
JobFiles job_files(const Submission& submission);

}  // namespace rq::slurm
