// What can be wrong with a profile that is well formed.
#pragma once

#include <vector>

#include "rq/profile/profile.hpp"

namespace rq {

/// A queue that takes every job which `queue` takes, always outranks it and is never full before it.
const Queue* always_preferred_to(const Queue& queue, const Profile& profile);

/// Queues that can never be chosen, and tags that no queue has. A queue with a negative priority is meant to
/// be passed over, and is not reported for that.
std::vector<Problem> find_dead_settings(const Profile& profile);

/// Bounds that none of the scheduler's own shapes for that partition can meet.
std::vector<Problem> find_contradictions(const Profile& profile, const std::vector<Queue>& live);

}  // namespace rq
