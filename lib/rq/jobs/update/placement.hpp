// Where a job that the scheduler already holds can go, and with what size.
#pragma once

#include "rq/model/job.hpp"
#include "rq/plan/planner.hpp"
#include "rq/site/site.hpp"

namespace rq {

/// The job stays where it is if it can, since a move may cost it its turn.
Placement place_waiting(const Site& site, const Job& job, const Request& request, ResolvedRequest& resolved,
                        const LimitBook& book);

/// Whether it is of a kind that rq moves: its own, pending, and in one queue.
bool is_movable(const Job& job);

/// An equal queue that can start the job now, if its own cannot. `book` has given the job's room back.
std::optional<Placement> place_sooner(const Site& site, const Job& job, const ResolvedRequest& resolved,
                                      const LimitBook& book);

/// Where nobody has set cores, memory or time, the job keeps the default that the site gave it.
void keep_site_defaults(Placement& placement, const ResolvedRequest& resolved, const Job& job);

}  // namespace rq
