// From a scheduler's queues and hosts to a profile's queues and to groups of nodes.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "rq/scheduler/common/node_shapes.hpp"
#include "rq/scheduler/types.hpp"

namespace rq {

/// A queue whose limits are on a job's totals, as the scheduler states them.
struct QueueOnHosts {
  /// With its name and its bounds on time and nodes.
  Queue queue;
  std::optional<Count> total_cores;
  std::optional<Bytes> total_mem;
  std::optional<Count> total_gpus;
  std::set<std::string> hosts;
};

using HostShapes = std::map<std::string, NodeShape>;

/// One profile queue for each shape of host that no other of the queue's hosts covers, the commonest first.
/// With no known host, the queue's own limits stand in.
std::vector<DiscoveredQueue> shaped_queues(const QueueOnHosts& queue, const HostShapes& hosts);

struct HostGroup {
  Strings partitions;
  std::set<std::string> hosts;
};

/// Adds a group, joined with those that share a host with it.
void add_host_group(std::vector<HostGroup>& groups, const HostGroup& added);

/// Joins queues that share a host.
std::vector<NodeGroup> node_groups_of(const std::vector<QueueOnHosts>& queues, const HostShapes& hosts);

}  // namespace rq
