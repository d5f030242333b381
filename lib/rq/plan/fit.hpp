// Step 4 of planning: whether a job may go to a queue, and fits it.
#pragma once

#include <string_view>

#include "rq/model/footprint.hpp"
#include "rq/plan/resolve.hpp"

namespace rq {

/// The account and the QOS that the job would be sent to this queue with. Empty is the scheduler's default.
std::string_view account_in(const Queue& queue, const Profile& profile, const ResolvedRequest& resolved);
std::string_view qos_in(const Queue& queue, const ResolvedRequest& resolved);

/// Whether the queue is enabled, but the flags, the script or the class name another.
bool is_passed_over(const ResolvedRequest& resolved, const Queue& queue);

/// Whether the job may go to this queue at all, whatever its size. `reasons` gets why not.
bool is_eligible(const ResolvedRequest& resolved, const Queue& queue, Strings* reasons = nullptr);

/// From best to worst.
enum class Fit {
  yes,
  /// If the queue was only discovered, the scheduler may know better.
  out_of_bounds,
  /// The scheduler would accept the job, and never start it.
  never_starts,
};

/// Tests the shaped request against the queue's bounds and the site's policies. `reasons` gets each breach.
Fit fit_of(const Profile& profile, const ResolvedRequest& resolved, const Grant& grant,
           const Footprint& footprint, const Queue& queue, Strings* reasons = nullptr);

}  // namespace rq
