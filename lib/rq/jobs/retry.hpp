#pragma once

#include <vector>

#include "rq/model/job.hpp"
#include "rq/sizing/advisor.hpp"

namespace rq {

/// If the job has just run out of memory or time and has a retry left, defers it again with more. Where no
/// queue has more to give, it stays as it is and its reason says so. Call inside the transaction that ends
/// it, so that nobody sees it as ended in between.
void plan_retry(const Site& site, LedgerAdvisor& advisor, Job& job, const std::vector<Attempt>& attempts);

}  // namespace rq
