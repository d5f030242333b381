#include "rq/friction/node_groups.hpp"

#include <algorithm>

#include "rq/base/error.hpp"
#include "rq/friction/sample_store.hpp"

namespace rq {

NodeGroupMap::NodeGroupMap(std::vector<NodeGroup> groups) : groups_(std::move(groups)) {
  std::erase_if(groups_, [](const NodeGroup& group) { return group.partitions.empty(); });
  for (std::size_t at = 0; at < groups_.size(); ++at) {
    if (groups_[at].cores == 0) groups_[at].cores.reset();
    for (const std::string& partition : groups_[at].partitions) by_partition_.emplace(partition, at);
  }
}

std::optional<std::size_t> NodeGroupMap::find(std::string_view partition) const {
  auto found = by_partition_.find(split_once(partition, ',').first);
  if (found == by_partition_.end()) found = by_partition_.find("");
  return found == by_partition_.end() ? std::nullopt : std::optional{found->second};
}

std::size_t NodeGroupMap::place(std::string_view partition) {
  if (const auto known = find(partition)) return *known;
  const std::string name(split_once(partition, ',').first);
  if (name.empty() && !groups_.empty()) {
    return static_cast<std::size_t>(std::ranges::max_element(groups_, {}, &NodeGroup::cores) -
                                    groups_.begin());
  }
  groups_.push_back({{name}, std::nullopt});
  if (!name.empty()) by_partition_.emplace(name, groups_.size() - 1);
  return groups_.size() - 1;
}

Topology current_topology(const Site& site, Instant now) {
  Ledger& ledger = site.ledger();
  if (auto fresh = remembered_topology(ledger, site.name(), {now - one_day + 1s, now + one_day}))
    return std::move(*fresh);
  try {
    Topology topology = site.scheduler().topology();
    if (ledger.is_writable()) remember_topology(ledger, site.name(), topology, now);
    return topology;
  } catch (const UnreachableError&) {
    auto old = remembered_topology(ledger, site.name());
    if (!old) throw;
    return std::move(*old);
  }
}

}  // namespace rq
