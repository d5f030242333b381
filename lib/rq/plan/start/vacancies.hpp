// The room that a cluster has for one more job: what its nodes have free, less what waiting jobs and
// reservations will take first.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "rq/model/snapshot.hpp"

namespace rq {

/// A snapshot once its waiting jobs have had their pick. Processes share this, so that the work is done once.
struct SettledCluster {
  struct Kind {
    NodeKind node;
    Count in_service = 0;
    /// The seconds that its nodes need for the jobs that run and wait there, by their time limits.
    double backlog = 0;
  };
  struct Node {
    std::size_t kind = 0;
    NodeAmounts free;
    /// Kept for waiting jobs that cannot start yet. A job that ends by `kept_until` may borrow it.
    NodeAmounts kept;
    Instant kept_until = distant_future;
    /// All that those jobs will take, of which the rest is still in use.
    NodeAmounts promised;
  };

  std::vector<Kind> kinds;
  /// Those that had a core free, the fullest first.
  std::vector<Node> nodes;
  std::map<std::string, Count> waiting_by_partition;
  bool others_hidden = false;
  bool queues_are_sizes = false;
};

/// Empty members are unknown.
struct FreeAmounts {
  std::optional<Count> cores;
  std::optional<Bytes> mem;
  std::optional<Count> gpus;
};

class Vacancies {
 public:
  Vacancies(const ClusterSnapshot& snapshot, Instant now);
  Vacancies(SettledCluster cluster, Instant now) : cluster_(std::move(cluster)), now_(now) {}

  const SettledCluster& cluster() const { return cluster_; }
  Instant now() const { return now_; }

  /// How many such jobs would start at once, up to `most`. Unknown if no known node could ever take one.
  std::optional<Count> fits(const NodeNeed& need, Count most = max_count) const;
  /// The work that is ahead of such a job, in seconds. It ranks queues and is no forecast.
  double line(const NodeNeed& need) const;
  /// The first coming reservation that takes nodes which such a job could use.
  std::optional<NodeReservation> next_reservation(const NodeNeed& need) const;
  /// On the nodes that such a job could use.
  FreeAmounts free_for(const NodeNeed& need) const;
  /// Unknown where other people's jobs are hidden.
  std::optional<Count> waiting_in(const std::string& partition) const;

  /// Puts jobs at the end of the line. They take the room that they fit, or have it kept for them.
  void add(const ClusterSnapshot::Jobs& jobs);

 private:
  using Node = SettledCluster::Node;

  /// What is known about one need. Room only shrinks, so a node that was of no use to it stays so.
  struct Search {
    std::vector<bool> suits_kind;
    bool is_known = false;
    std::size_t first_roomy = 0;
    /// Counted from the emptiest node.
    std::size_t first_unpromised = 0;
  };

  Search& search_for(const NodeNeed& need) const;
  bool ends_by(const NodeNeed& need, Instant deadline) const;
  bool may_use(const Node& node, const NodeNeed& need, const Search& search) const;
  /// What one part takes of the node.
  NodeAmounts part_on(const NodeKind& kind, const NodeNeed& need) const;
  Count parts_fitting(const Node& node, const NodeNeed& need, const Search& search) const;
  void add_backlog(const ClusterSnapshot::Jobs& jobs);
  void take(const NodeNeed& need, Count jobs);
  void keep_for(const NodeNeed& need, Count jobs);

  SettledCluster cluster_;
  Instant now_;
  /// The last start time that the scheduler gave for a waiting job. No later job is taken to start before it.
  std::optional<Instant> expected_start_;
  mutable std::map<NodeNeed, Search> searches_;
};

}  // namespace rq
