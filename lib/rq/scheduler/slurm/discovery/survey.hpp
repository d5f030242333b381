// Asks scontrol, sinfo and sacctmgr what the cluster has, in a fixed number of calls.
#pragma once

#include "rq/scheduler/common/commands.hpp"
#include "rq/scheduler/types.hpp"

namespace rq::slurm {

/// Both throw UnreachableError if the controller does not answer.
Discovery discover_cluster(const SchedulerCommands& commands, const SiteSettings& site);
Topology survey_topology(const SchedulerCommands& commands);

}  // namespace rq::slurm
