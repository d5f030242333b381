// Managers look for a job's output under the id that sbatch printed, so rq fills that in, and not the
// scheduler.
#pragma once

#include <string>

#include "rq/jobs/spec.hpp"
#include "rq/model/job.hpp"

namespace rq {

/// Fills in the fields that all tasks of an array share. An empty pattern stands for Slurm's default.
std::string with_shown_id(const std::string& pattern, JobId shown_id, bool is_array);

/// For WorkflowSubmission::name_task.
void name_slurm_files(JobSpec& spec, JobId shown_id, JobId own_shown_id);

}  // namespace rq
