// A job has two ids, the ledger's and the scheduler's, and both are small numbers.
#pragma once

#include <vector>

#include "rq/model/job.hpp"
#include "rq/site/site.hpp"

namespace rq {

/// For ledger ids that were typed: notes those that are no unfinished job's, and are the scheduler's for one.
void note_scheduler_ids(const Site& site, const std::vector<JobId>& ids);

/// The reverse, for the numbers in a dependency that goes to the scheduler.
void note_ledger_ids(const Site& site, const Strings& numbers);

}  // namespace rq
