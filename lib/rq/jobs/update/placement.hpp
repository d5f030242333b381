// Where a job that the scheduler already holds can go, and with what size.
#pragma once

#include "rq/model/job.hpp"
#include "rq/plan/planner.hpp"
#include "rq/site/site.hpp"

namespace rq {

/// The job stays where it is if it can, since a move may cost it its turn.
Placement place_waiting(const Site& site, const Job& job, const Request& request, ResolvedRequest& resolved,
                        const LimitBook& book);

/// What the site chose for a value that nobody set stays.
void keep_site_defaults(Placement& placement, const ResolvedRequest& resolved, const Job& job);

}  // namespace rq
