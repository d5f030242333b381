// The smallest change to a request that would let it start now.
#pragma once

#include <string>

#include "rq/plan/planner.hpp"

namespace rq {

/// For a job that `placed` leaves waiting: "with --cores 24 it would start now".
/// Empty if no smaller job would.
std::string advice_to_start(const Placement& placed, const Profile& profile, const ResolvedRequest& resolved,
                            const LimitBook& book, Advisor* advisor);

}  // namespace rq
