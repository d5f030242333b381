// The user never asked for a learned size, so it must not be what keeps a job out of every queue.
#pragma once

#include "rq/plan/resolve.hpp"

namespace rq {

/// If the job fits no queue, moves its learned memory and time, margin included, to the nearest that one
/// takes, and adds a note for each. Other sizes stay, as does the least that a retry needs. If that cannot
/// make the job fit, nothing changes.
void fit_learned_sizes(const Profile& profile, ResolvedRequest& resolved);

}  // namespace rq
