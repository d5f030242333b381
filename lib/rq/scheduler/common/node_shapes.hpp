// From the nodes behind a scheduler's queue to a profile's queues, each of which has one shape of node.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "rq/scheduler/types.hpp"

namespace rq {

/// What one job can have of a node.
struct NodeShape {
  /// Empty for any or no type.
  std::string gpu_type;
  Count gpus = 0;
  /// Empty if unknown.
  std::optional<Count> cores;
  std::optional<Bytes> mem;
  /// Empty unless the node has a limit of its own.
  std::optional<Seconds> time;

  auto operator<=>(const NodeShape&) const = default;

  /// A node with GPUs never stands in for one without, which is the better place for other work.
  bool offers_gpus_of(const NodeShape& other) const;
  /// Whether every job that fits `other` may as well have this.
  bool covers(const NodeShape& other) const;
  void set_bounds_of(Queue& queue) const;
};

/// Lowers a bound on one node to the limit on a job's total, if there is one.
template <typename T>
void lower_to_total(std::optional<T>& most, const std::optional<T>& total) {
  if (total && (!most || total < most)) most = total;
}

/// How many nodes have each shape.
using ShapeCounts = std::map<NodeShape, Count>;

/// Like nodes that measure their memory report slightly different amounts. The least stands for all that
/// have up to 3% more.
ShapeCounts merge_like_shapes(const ShapeCounts& shapes);

/// A small shape needs no queue of its own if a larger one covers it. This is what else the larger must have.
enum class AlsoNeeds {
  nothing,
  /// Where a job is only offered as many nodes as have its queue's shape.
  as_many_nodes,
  /// Where a job pays for all of a node's cores.
  equal_cores,
};

/// The shapes that are worth a queue, because no other covers them.
ShapeCounts largest_shapes(const ShapeCounts& shapes, AlsoNeeds needs = AlsoNeeds::nothing);

/// Adds "-2", "-3" and so on to a name that an earlier queue has.
void make_names_unique(std::vector<DiscoveredQueue>& queues);

}  // namespace rq
