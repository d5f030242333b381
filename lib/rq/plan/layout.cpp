#include "rq/plan/layout.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "rq/base/error.hpp"

namespace rq {
namespace {

void place_tasks(const Size& size, Grant& grant) {
  TaskLayout& layout = grant.layout;
  layout = {.tasks = size.tasks,
            .tasks_per_node = size.tasks_per_node,
            .cores_per_task = size.cores_per_task,
            // None for each task leaves the node's own GPUs to be counted.
            .gpus_per_task = size.gpus_per_task > 0 ? size.gpus_per_task : std::nullopt,
            .min_nodes = size.min_nodes};
  grant.nodes = size.nodes.value_or(1);
  if (!size.tasks) return;
  if (size.nodes) {
    if (size.tasks_per_node && capped_product(*size.tasks_per_node, *size.nodes) < *size.tasks) {
      throw InputError(fmt::format("{} do not fit on {} at {} per node; change --tasks or --nodes",
                                   counted(*size.tasks, "task"), counted(*size.nodes, "node"),
                                   *size.tasks_per_node));
    }
    grant.nodes = std::min(grant.nodes, *size.tasks);
    if (layout.min_nodes >= grant.nodes) layout.min_nodes.reset();
    return;
  }
  // Cores are per node, so too few of them for all the tasks say how many tasks a node takes.
  const Count each = size.cores_per_task.value_or(1);
  if (size.cores && !size.tasks_per_node && *size.cores < capped_product(*size.tasks, each)) {
    layout.tasks_per_node = std::max<Count>(*size.cores / each, 1);
  }
  if (layout.tasks_per_node) grant.nodes = ceil_div(*size.tasks, *layout.tasks_per_node);
  layout.free_nodes = *size.tasks > 1 && !layout.tasks_per_node && !size.cores &&
                      size.total_gpus.value_or(0) == 0 && !size.cores_per_gpu;
}

Count gpus_on_a_node(const Size& size, const Grant& grant) {
  if (size.gpus) return *size.gpus;
  if (size.gpus_per_task) return capped_product(*size.gpus_per_task, tasks_on_a_node(grant));
  return ceil_div(size.total_gpus.value_or(0), grant.nodes);
}

void count_cores(const Size& size, Grant& grant) {
  const Count tasks = tasks_on_a_node(grant);
  std::optional<Count> cores = size.cores;
  if (size.cores_per_gpu && grant.gpus > 0) {
    cores = std::max(cores.value_or(0), capped_product(*size.cores_per_gpu, grant.gpus));
  }
  const Count least = capped_product(tasks, size.cores_per_task.value_or(1));
  if (cores && *cores > least && (grant.layout.has_tasks() || size.cores_per_task)) {
    grant.layout.cores_per_task = ceil_div(*cores, tasks);
  }
  grant.cores = grant.layout.has_tasks() ? capped_product(tasks, grant.layout.cores_per_task.value_or(1))
                                         : std::max(cores.value_or(1), least);
}

}  // namespace

Count tasks_on_a_node(const Grant& grant) {
  const TaskLayout& layout = grant.layout;
  if (!layout.tasks) return layout.tasks_per_node.value_or(1);
  if (layout.tasks_per_node) return std::min(*layout.tasks_per_node, *layout.tasks);
  return ceil_div(*layout.tasks, layout.min_nodes.value_or(grant.nodes));
}

Grant per_node(const Size& size) {
  Grant grant{.disk = size.disk, .time = size.time, .gpu_type = size.gpu_type, .exclusive = size.exclusive};
  place_tasks(size, grant);
  grant.gpus = gpus_on_a_node(size, grant);
  if (grant.gpus == 0) {
    grant.gpu_type.clear();
    grant.layout.gpus_per_task.reset();
  }
  count_cores(size, grant);
  if (size.mem) {
    grant.mem = size.mem;
  } else if (size.mem_per_core) {
    grant.mem_per_core = size.mem_per_core;
    grant.mem = *size.mem_per_core * grant.cores;
  } else if (size.mem_per_gpu && grant.gpus > 0) {
    grant.mem = *size.mem_per_gpu * grant.gpus;
  }
  return grant;
}

}  // namespace rq
