// What is left for the scheduler to choose once a job is placed: one of the partitions in its list, and which
// of a partition's nodes a whole-node job gets. Until it starts, the job is counted for any of them.
#pragma once

#include "rq/plan/planner.hpp"

namespace rq {

/// Widens a placed job to its list of partitions, and its footprint to the most that it could hold. A listed
/// partition that a written profile or a limit rules out is dropped, and `reasons` says so.
void count_open_choices(Placement& placement, const Profile& profile, const ResolvedRequest& resolved,
                        const LimitBook& book);

/// Lets a placed job wait in those of the partitions that are open to it. `reasons` tells of the others.
void widen_to_list(Placement& placement, const Strings& partitions, const Profile& profile,
                   const ResolvedRequest& resolved, const LimitBook& book);

/// One call to the scheduler has one size, account, QOS and set of directives.
bool can_share_a_call(const Placement& left, const Placement& right, const Profile& profile,
                      const ResolvedRequest& resolved);

/// The names of the queues that use any of these comma-separated partitions.
Strings queues_using(const Profile& profile, std::string_view partitions);

}  // namespace rq
