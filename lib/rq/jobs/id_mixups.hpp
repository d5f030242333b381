// A job has two ids, the ledger's and the scheduler's, and both are small numbers.
#pragma once

#include <vector>

#include "rq/model/job.hpp"
#include "rq/site/site.hpp"

namespace rq {

/// Warns where the user has typed a scheduler's id in place of a ledger id.
void note_scheduler_ids(const Site& site, const std::vector<JobId>& ids);

/// The reverse, for the numbers in a dependency that goes to the scheduler.
void note_ledger_ids(const Site& site, const Strings& numbers);

}  // namespace rq
