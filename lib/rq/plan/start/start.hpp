// The rank key `start`: which queue would start a job soonest, by a snapshot of the cluster.
#pragma once

#include <vector>

#include "rq/plan/rank.hpp"

namespace rq {

bool ranks_by_start(const Profile& profile);

/// Whether a snapshot could tell these queues apart for the job.
bool has_choice(const std::vector<Placement>& candidates, const Profile& profile,
                const ResolvedRequest& resolved);

/// Null for a job of which the snapshot cannot tell.
std::shared_ptr<const NodeNeed> need_of(const Placement& placement, const ResolvedRequest& resolved,
                                        const LiveCluster& cluster);

/// How many such jobs would start at once, up to `most`; nothing if that is unknown.
std::optional<Count> fits_now(const Placement& placement, const LimitBook& book, Count most = max_count);

/// Whether the job would have no less than in `usual`, where a queue's defaults or clamps decide its size.
bool gives_as_much(const Placement& other, const Placement& usual);

/// The winner, or a list of equal queues if none can start the job now.
/// Its reasons say what the snapshot has changed.
Placement choose_by_start(const Ranking& ranking, const std::vector<Placement>& candidates,
                          const Profile& profile, const ResolvedRequest& resolved, const LimitBook& book);

}  // namespace rq
