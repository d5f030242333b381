#pragma once

#include <vector>

#include "rq/model/job.hpp"
#include "rq/sizing/advisor.hpp"

namespace rq {

/// For a job that has just ended. After a time-out or an interruption, one that may continue is deferred
/// again as it is, and its last attempt is marked. Otherwise one with a retry left is deferred too, with more
/// of what it ran out of; where no queue has more to give, it stays as it is and its reason says so. Call
/// inside the transaction that ends it, so that nobody sees it as ended in between.
void plan_retry(const Site& site, LedgerAdvisor& advisor, Job& job, std::vector<Attempt>& attempts);

}  // namespace rq
