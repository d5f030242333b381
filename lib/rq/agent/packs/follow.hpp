// Brings the tasks of packs up to date with what their agents have recorded.
#pragma once

#include <set>
#include <span>
#include <vector>

#include "rq/model/job.hpp"
#include "rq/site/site.hpp"

namespace rq {

/// It also passes cancellations and holds on, and empties the packs that have ended. It gives the packs that
/// wait in the scheduler with nothing left to do: they are marked as cancelled, for a look-up to carry out.
std::set<JobId> follow_packs(const Site& site, const std::set<JobId>& packs);
/// The same, but it takes back those of `withdrawn` that have not begun, and waits a moment for the agents to
/// answer.
std::set<JobId> consult_packs(const Site& site, const std::set<JobId>& packs,
                              std::span<const Job> withdrawn = {});

}  // namespace rq
