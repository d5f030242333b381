// From a queue whose limits are on a job's totals to profile queues, whose bounds are for each node.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "rq/scheduler/common/hosts.hpp"

namespace rq::pbs {

/// At least one queue, the commonest shape first. A job may span hosts of unlike shapes, so each queue has as
/// many nodes as there are hosts that are at least as large as its shape.
std::vector<DiscoveredQueue> queues_on_hosts(const Queue& limits, const std::set<std::string>& names,
                                             const HostShapes& hosts);

}  // namespace rq::pbs
