// What is left for the scheduler to choose once a job is placed: one of the partitions that the user listed,
// and which of a partition's nodes a whole-node job gets. Until it starts, the job is counted for any of
// them.
#pragma once

#include "rq/plan/planner.hpp"

namespace rq {

/// Widens a placed job to its list of partitions, and its footprint to the most that it could hold. A listed
/// partition that a written profile or a limit rules out is dropped, and `reasons` says so.
void count_open_choices(Placement& placement, const Profile& profile, const ResolvedRequest& resolved,
                        const LimitBook& book);

/// The names of the queues that use any of these comma-separated partitions.
Strings queues_using(const Profile& profile, std::string_view partitions);

}  // namespace rq
