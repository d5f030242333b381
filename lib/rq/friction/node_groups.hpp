#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "rq/site/site.hpp"

namespace rq {

/// Tells which pool of nodes a partition belongs to.
class NodeGroupMap {
 public:
  /// A pool with the partition "" takes in every partition that no other has.
  explicit NodeGroupMap(std::vector<NodeGroup> pools);

  /// Of a list such as "a,b", the first counts.
  std::optional<std::size_t> find(std::string_view partition) const;
  /// The same, but an unknown partition becomes a pool of its own, and none at all goes to the largest.
  std::size_t place(std::string_view partition);
  const std::vector<NodeGroup>& pools() const { return pools_; }

 private:
  std::vector<NodeGroup> pools_;
  std::map<std::string, std::size_t, std::less<>> by_partition_;
};

/// As the ledger remembers it, however old.
std::optional<Topology> remembered_topology(Ledger& ledger, const std::string& site_name);

/// Asks the scheduler only if the ledger's copy is a day old, and renews that if the session writes.
Topology current_topology(const Site& site, Instant now);

}  // namespace rq
