// Slurm's limits as a profile's policies and limits. Slurm's order of precedence is worked out here, for
// every choice of partition, account and QOS that the user has, so that the planner needs to know none of it.
#pragma once

#include <optional>

#include "rq/scheduler/slurm/discovery/inventory.hpp"
#include "rq/scheduler/types.hpp"

namespace rq::slurm {

/// Adds the policies and the submit caps.
void add_site_rules(const Inventory& inventory, Discovery& discovery);

/// The time that no account or QOS of the user's lets a job exceed there, if there is one.
std::optional<Seconds> longest_time_in(const Settings& partition, const Inventory& inventory);

}  // namespace rq::slurm
