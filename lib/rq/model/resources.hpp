#pragma once

#include <optional>
#include <string>

#include "rq/base/bytes.hpp"
#include "rq/base/duration.hpp"
#include "rq/base/number.hpp"

namespace rq {

/// Resources as one source (flags, a script's directives, a class) states them. Empty means it does not say.
struct Size {
  std::optional<Count> nodes;
  std::optional<Count> min_nodes;  ///< the low end of a range whose high end is `nodes`
  /// `nodes` counts like chunks, and the scheduler may put several of them on one node.
  bool chunks_share_nodes = false;

  std::optional<Count> cores;      ///< per node
  std::optional<Count> min_cores;  ///< the low end of a range whose high end is `cores`, or else `tasks`
  std::optional<Count> cores_per_task;
  std::optional<Count> cores_per_gpu;
  std::optional<Count> tasks;  ///< of the whole job
  std::optional<Count> tasks_per_node;

  std::optional<Bytes> mem;  ///< per node
  std::optional<Bytes> mem_per_core;
  std::optional<Bytes> mem_per_gpu;
  bool all_mem = false;  ///< all that a node has
  bool auto_mem = false;

  std::optional<Count> gpus;        ///< per node
  std::optional<Count> total_gpus;  ///< of the whole job
  std::optional<Count> gpus_per_task;
  std::string gpu_type;

  std::optional<Bytes> disk;  ///< per node
  std::optional<Seconds> time;
  bool auto_time = false;
  bool all_time = false;  ///< as long as the queue allows
  /// The scheduler may lower the time to this, to start the job.
  std::optional<Seconds> min_time;
  /// Whole nodes. From a script it is only counted, so it also stands for options that a node alone bounds.
  bool exclusive = false;
  /// Each core is a physical one, and takes all its threads.
  bool one_thread_per_core = false;

  /// Only for a job of unlike parts, such as PBS chunks that differ or a heterogeneous job. `cores`, `mem`
  /// and `gpus` are then the most that one part needs, and `nodes` the fewest that hold them all. Such a job
  /// is sent as it was written: rq decides nothing about it but its time and queue.
  std::optional<Count> total_cores;
  std::optional<Bytes> total_mem;

  bool operator==(const Size&) const = default;
};

/// Where a requested value came from.
enum class Origin { none, defaults, job_class, learned, script, flag, retry };

const char* name_of(Origin origin);
/// `none` for a name that it does not know.
Origin to_origin(std::string_view name);

struct Origins {
  Origin cores = Origin::none;
  Origin mem = Origin::none;
  Origin gpus = Origin::none;
  Origin nodes = Origin::none;
  Origin time = Origin::none;

  bool operator==(const Origins&) const = default;
};

/// The parts of a task layout that the user stated, to be passed on as they are.
struct TaskLayout {
  std::optional<Count> tasks;
  std::optional<Count> tasks_per_node;
  std::optional<Count> cores_per_task;
  std::optional<Count> gpus_per_task;
  std::optional<Count> min_nodes;
  /// The scheduler chooses the node count; Grant::nodes and Grant::cores are then the densest packing.
  bool free_nodes = false;

  bool has_tasks() const { return tasks || tasks_per_node; }
  bool operator==(const TaskLayout&) const = default;
};

/// What a job is counted as having. Cores, memory, GPUs and disk are per node. Empty values are left to the
/// site.
struct Grant {
  Count nodes = 1;
  Count cores = 1;
  Count gpus = 0;
  std::optional<Bytes> mem;
  /// Set, beside `mem`, when memory was asked for per core and is best sent that way.
  std::optional<Bytes> mem_per_core;
  std::optional<Bytes> disk;
  std::optional<Seconds> time;
  std::string gpu_type;
  bool exclusive = false;
  TaskLayout layout;

  Count total_cores() const {
    if (layout.tasks && !exclusive) return capped_product(*layout.tasks, layout.cores_per_task.value_or(1));
    return capped_product(cores, nodes);
  }
  Count total_gpus() const {
    if (layout.tasks && layout.gpus_per_task && !exclusive) {
      return capped_product(*layout.tasks, *layout.gpus_per_task);
    }
    return capped_product(gpus, nodes);
  }
  std::optional<Bytes> total_mem() const {
    if (mem_per_core) return *mem_per_core * total_cores();
    return mem ? std::optional{*mem * nodes} : std::nullopt;
  }
  bool operator==(const Grant&) const = default;
};

/// "5 cores, 9G, 2h", with GPUs, tasks and nodes where there are any.
std::string describe(const Grant& grant);

}  // namespace rq
