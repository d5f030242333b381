// Joins the partitions that share hosts into groups of nodes.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "rq/scheduler/common/node_shapes.hpp"
#include "rq/scheduler/types.hpp"

namespace rq {

using HostShapes = std::map<std::string, NodeShape>;

struct HostGroup {
  Strings partitions;
  std::set<std::string> hosts;
};

/// Adds a group, and merges into it every group that shares a host with it.
void add_host_group(std::vector<HostGroup>& groups, const HostGroup& added);

/// `queues` has one element for each partition. Those that share a host become one group.
std::vector<NodeGroup> node_groups_of(const std::vector<HostGroup>& queues, const HostShapes& hosts);

}  // namespace rq
