// A job that was written for Slurm, at a site with another scheduler.
#pragma once

#include "rq/intercept/submission.hpp"

namespace rq {

/// Takes Slurm's dialect out of the directives, and gives the WorkflowSubmission::name_task that makes up for
/// it inside the job. Throws UnsupportedError for an option that changes what a job does and has no equal.
decltype(WorkflowSubmission::name_task) translate_directives(const Site& site, Directives& directives);

}  // namespace rq
