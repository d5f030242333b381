#include "rq/friction/node_groups.hpp"

#include <algorithm>

#include "rq/base/error.hpp"
#include "rq/friction/sample_store.hpp"

namespace rq {
namespace {

Topology topology_in(const Survey& survey) {
  Topology topology{.others_hidden = survey.others_hidden};
  for (const Survey::Pool& pool : survey.pools) topology.pools.push_back({pool.partitions, pool.cores});
  return topology;
}

}  // namespace

NodeGroupMap::NodeGroupMap(std::vector<NodeGroup> pools) : pools_(std::move(pools)) {
  std::erase_if(pools_, [](const NodeGroup& pool) { return pool.partitions.empty(); });
  for (std::size_t at = 0; at < pools_.size(); ++at) {
    if (pools_[at].cores == 0) pools_[at].cores.reset();
    for (const std::string& partition : pools_[at].partitions) by_partition_.emplace(partition, at);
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
  if (name.empty() && !pools_.empty()) {
    return static_cast<std::size_t>(std::ranges::max_element(pools_, {}, &NodeGroup::cores) - pools_.begin());
  }
  pools_.push_back({{name}, std::nullopt});
  if (!name.empty()) by_partition_.emplace(name, pools_.size() - 1);
  return pools_.size() - 1;
}

std::optional<Topology> remembered_topology(Ledger& ledger, const std::string& site_name) {
  const auto survey = find_survey(ledger, site_name);
  return survey ? std::optional{topology_in(*survey)} : std::nullopt;
}

Topology current_topology(const Site& site, Instant now) {
  const auto known = find_survey(site.ledger(), site.name());
  if (known && std::chrono::abs(now - known->time) < one_day) return topology_in(*known);
  Topology topology;
  try {
    topology = site.scheduler().topology();
  } catch (const UnreachableError&) {
    if (!known) throw;
    return topology_in(*known);
  }
  Survey survey{.time = now, .others_hidden = topology.others_hidden};
  for (const NodeGroup& pool : topology.pools) survey.pools.push_back({pool.partitions, pool.cores});
  if (site.ledger().is_writable()) save_survey(site.ledger(), site.name(), survey);
  return topology;
}

}  // namespace rq
