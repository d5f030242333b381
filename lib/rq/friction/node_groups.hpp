#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "rq/site/site.hpp"

namespace rq {

/// Tells which node group a partition belongs to.
class NodeGroupMap {
 public:
  /// A node group with the partition "" takes in every partition that no other has.
  explicit NodeGroupMap(std::vector<NodeGroup> groups);

  /// Of a list such as "a,b", the first counts.
  std::optional<std::size_t> find(std::string_view partition) const;
  /// The same, but an unknown partition becomes a node group of its own, and none at all goes to the largest.
  std::size_t place(std::string_view partition);
  const std::vector<NodeGroup>& groups() const { return groups_; }

 private:
  std::vector<NodeGroup> groups_;
  std::map<std::string, std::size_t, std::less<>> by_partition_;
};

/// Asks the scheduler only if the ledger's copy is a day old, and renews that if the ledger is writable.
Topology current_topology(const Site& site, Instant now);

}  // namespace rq
