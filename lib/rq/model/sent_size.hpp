// Counting is not sending. A Grant is an estimate of all that a job will hold. The scheduler gets the user's
// own options, and of rq's figures only those that rq itself decided.
#pragma once

#include <string>

#include "rq/model/resources.hpp"

namespace rq {

/// The parts of a size that come from a flag, a class, the margin, history, a retry or a written queue. Each
/// replaces the user's options for that part. Any other part is sent as the user wrote it, or not at all.
struct Decided {
  bool nodes = false;
  bool tasks = false;
  bool tasks_per_node = false;
  /// Of each task where there are tasks, and otherwise of each node.
  bool cores = false;
  bool mem = false;
  /// Their number, and with it their type.
  bool gpus = false;
  bool gpu_type = false;
  bool disk = false;
  bool time = false;
  bool exclusive = false;

  bool any_layout() const { return nodes || tasks || tasks_per_node || cores; }
  bool operator==(const Decided&) const = default;
};

struct SentSize {
  /// The whole request, the user's part included, without what the site adds by itself: the rest of a whole
  /// node, threads, or cores that pay for memory.
  Grant size;
  Decided decided;
  /// `size.mem` stands for all of a node's memory, which is better said in the scheduler's own words.
  bool all_mem = false;
  /// The type that the queue stands for, where the job names none. A scheduler that cannot be asked for a
  /// type goes without.
  std::string queue_gpu_type;

  /// With every stated part decided by rq, as for a job that has only flags.
  static SentSize for_all_of(const Grant& size);
  bool operator==(const SentSize&) const = default;
};

}  // namespace rq
