// The cluster at one moment, as a back end reports it: what each node has free, and what waits for that.
#pragma once

#include <compare>
#include <optional>
#include <string>
#include <vector>

#include "rq/base/calendar.hpp"
#include "rq/base/strings.hpp"
#include "rq/model/resources.hpp"

namespace rq {

struct NodeAmounts {
  Count cores = 0;
  Bytes mem;
  Count gpus = 0;

  bool covers(const NodeAmounts& other) const {
    return cores >= other.cores && mem >= other.mem && gpus >= other.gpus;
  }
  NodeAmounts operator+(const NodeAmounts& other) const {
    return {cores + other.cores, mem + other.mem, gpus + other.gpus};
  }
  NodeAmounts operator-(const NodeAmounts& other) const {
    return {cores - other.cores, mem - other.mem, gpus - other.gpus};
  }
  auto operator<=>(const NodeAmounts&) const = default;
};

/// A time for which a node takes no ordinary job.
struct NodeReservation {
  Instant since = distant_future;
  Instant until = distant_future;
  bool is_maintenance = false;

  auto operator<=>(const NodeReservation&) const = default;
};

/// All that decides which jobs a node can take.
struct NodeKind {
  /// The empty name is for jobs that name none. Without any, the node serves every queue.
  Strings partitions;
  Strings features;
  Strings gpu_types;
  NodeAmounts size;
  /// False where the scheduler does not say how much of these is booked.
  bool counts_mem = true;
  bool counts_gpus = true;
  /// The first that has yet to end.
  NodeReservation reservation;

  auto operator<=>(const NodeKind&) const = default;
};

/// What a job needs in order to start.
struct NodeNeed {
  /// Any of them will do.
  Strings partitions;
  /// As Directives::features.
  Strings features;
  std::string gpu_type;
  /// It has `parts` parts of this size, each on a node of its own unless they may share.
  NodeAmounts each;
  Count parts = 1;
  bool parts_share_nodes = false;
  bool whole_nodes = false;
  /// Smaller nodes will not do.
  NodeAmounts least_node;
  std::optional<Seconds> time;

  auto operator<=>(const NodeNeed&) const = default;
};

struct ClusterSnapshot {
  struct Node {
    NodeKind kind;
    /// It is neither down nor drained.
    bool in_service = true;
    NodeAmounts free;
  };
  /// Like jobs, of anybody.
  struct Jobs {
    /// For jobs that run, its time is what is left.
    NodeNeed need;
    Count count = 1;
    std::optional<Instant> expected_start;
  };

  std::vector<Node> nodes;
  /// Those that only lack room, in the scheduler's order.
  std::vector<Jobs> waiting;
  std::vector<Jobs> running;
  /// The site does not show other people's jobs.
  bool others_hidden = false;
  /// The scheduler has no partitions, and a queue's directives keep its jobs to nodes of its size or more.
  bool queues_are_sizes = false;

  /// Adds them to the last of `list` if those are alike, which keeps a long queue short.
  static void append(std::vector<Jobs>& list, Jobs jobs) {
    if (list.empty() || list.back().need != jobs.need) return list.push_back(std::move(jobs));
    list.back().count += jobs.count;
  }
};

/// For a job as a scheduler holds it; see Observation::held.
inline NodeNeed need_of_held(const Size& held, std::string_view partitions) {
  return {.partitions = partitions.empty() ? Strings{""} : word_list(partitions, ","),
          .each = {held.cores.value_or(1), held.mem.value_or(Bytes{}), held.gpus.value_or(0)},
          .parts = held.nodes.value_or(1),
          .time = held.time};
}

}  // namespace rq
