#include "rq/scheduler/common/hosts.hpp"

#include <algorithm>

namespace rq {

void add_host_group(std::vector<HostGroup>& groups, const HostGroup& added) {
  HostGroup joined{.hosts = added.hosts};
  std::erase_if(groups, [&](const HostGroup& group) {
    if (std::ranges::none_of(added.hosts, [&](const auto& host) { return group.hosts.contains(host); }))
      return false;
    joined.partitions = concat(std::move(joined.partitions), group.partitions);
    joined.hosts.insert(group.hosts.begin(), group.hosts.end());
    return true;
  });
  joined.partitions = concat(std::move(joined.partitions), added.partitions);
  groups.push_back(std::move(joined));
}

std::vector<NodeGroup> node_groups_of(const std::vector<HostGroup>& queues, const HostShapes& hosts) {
  std::vector<HostGroup> groups;
  for (const HostGroup& queue : queues) add_host_group(groups, queue);
  std::vector<NodeGroup> node_groups;
  for (HostGroup& group : groups) {
    NodeGroup& nodes = node_groups.emplace_back(NodeGroup{.partitions = std::move(group.partitions)});
    for (const std::string& name : group.hosts) {
      const auto host = hosts.find(name);
      if (host != hosts.end()) nodes.cores = nodes.cores.value_or(0) + host->second.cores.value_or(0);
    }
  }
  return node_groups;
}

}  // namespace rq
