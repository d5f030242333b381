// Fills one pilot with work, node by node.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "rq/pools/work.hpp"

namespace rq {

/// A pilot, sent or only planned, and the room that is left in it.
class PilotRoom {
 public:
  /// It refers to `pilot`. `queue` is its queue's position in the profile, if that still has it.
  PilotRoom(const Pilot& pilot, std::optional<std::size_t> queue);

  const Pilot& pilot() const { return *pilot_; }
  bool is_used() const { return !nodes_.empty(); }
  bool is_full() const { return roomiest_.cores == 0; }
  /// Whether it asked for just what a pilot for this work would.
  bool was_made_for(const PoolWork& work) const {
    return asked_.cores == work.asked.cores && asked_.mem == work.asked.mem && asked_.gpus == work.asked.gpus;
  }
  /// A quick test, which `load` may still contradict.
  bool may_hold(const PoolWork& work) const { return roomiest_.holds(work.space); }

  /// Takes as many of the work's remaining units as fit, and says how many.
  Count load(const PoolWork& work);
  /// The largest share that is taken, of cores, memory and GPUs.
  double utilization() const;
  /// The same, were this work all that it held.
  double utilization_by(const PoolWork& work) const;
  /// The most disk that is taken on a node, and at least what a node full of this work would take.
  Bytes disk_needed(const PoolWork& work) const;

 private:
  bool suits(const PoolWork& work) const;
  Count load_single_nodes(const PoolWork& work);
  Count load_across_nodes(const PoolWork& work);

  /// The most that is free of each resource on any node.
  NodeSpace roomiest_;
  NodeSpace asked_;
  NodeSpace size_;
  const Pilot* pilot_;
  std::optional<std::size_t> queue_;
  /// What is free on each node; empty until the first load.
  std::vector<NodeSpace> nodes_;
};

}  // namespace rq
