// From an LSF queue, whose limits are on a job's totals, to profile queues, whose bounds are for each node.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "rq/scheduler/common/hosts.hpp"

namespace rq::lsf {

/// A queue as bqueues describes it.
struct QueueOnHosts {
  /// With its name and its bounds on time and nodes.
  Queue queue;
  std::optional<Count> total_cores;
  std::optional<Bytes> total_mem;
  std::set<std::string> hosts;
};

/// One profile queue for each shape of host that no other of the queue's hosts covers, the commonest first.
/// With no known host, the queue's own limits stand in.
std::vector<DiscoveredQueue> shaped_queues(const QueueOnHosts& queue, const HostShapes& hosts);

}  // namespace rq::lsf
