#pragma once

#include "rq/jobs/options.hpp"
#include "rq/site/site.hpp"

namespace rq {

/// Takes rq's ids out of --dependency. With afterok and afterany they become the job's parents in the ledger,
/// which holds across a retry. Otherwise they become Slurm's ids, and it throws Error for a job that has
/// none.
void take_dependencies(const Site& site, Directives& directives, JobOptions& options);

}  // namespace rq
