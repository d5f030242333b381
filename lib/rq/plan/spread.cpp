#include "rq/plan/spread.hpp"

#include <algorithm>

#include "rq/plan/layout.hpp"

namespace rq {

void spread_tasks(Grant& grant, const Queue& queue) {
  const Count tasks = *grant.layout.tasks;
  const Count cores_each = grant.layout.cores_per_task.value_or(1);
  Count room = tasks;
  if (queue.cores.max) room = std::min(room, *queue.cores.max / cores_each);
  if (grant.mem_per_core && queue.mem.max) {
    room = std::min(room, queue.mem.max->count() / (*grant.mem_per_core * cores_each).count());
  }
  if (grant.layout.gpus_per_task && queue.gpus.max)
    room = std::min(room, *queue.gpus.max / *grant.layout.gpus_per_task);
  grant.nodes = ceil_div(tasks, std::max<Count>(room, 1));
  const Count on_a_node = tasks_on_a_node(grant);
  grant.cores = capped_product(on_a_node, cores_each);
  if (grant.mem_per_core) grant.mem = *grant.mem_per_core * grant.cores;
  if (grant.layout.gpus_per_task) grant.gpus = capped_product(on_a_node, *grant.layout.gpus_per_task);
  if (queue.nodes.max == 1) grant.layout.free_nodes = false;
}

void spread_gpus(Grant& grant, const Size& script, const Queue& queue) {
  Count nodes = ceil_div(*script.total_gpus, std::max<Count>(queue.gpus.max.value_or(max_count), 1));
  if (grant.layout.tasks && queue.cores.max) {
    const Count room = std::max<Count>(*queue.cores.max / grant.layout.cores_per_task.value_or(1), 1);
    nodes = std::max(nodes, ceil_div(*grant.layout.tasks, room));
  }
  if (nodes <= grant.nodes || queue.gpus.max == 0) return;
  Size size = script;
  size.nodes = nodes;
  Grant spread = per_node(size);
  spread.time = grant.time;
  spread.disk = grant.disk;
  spread.gpu_type = grant.gpu_type;
  spread.mem_per_core = grant.mem_per_core;
  if (!script.mem_per_gpu) spread.mem = grant.mem_per_core ? *grant.mem_per_core * spread.cores : grant.mem;
  grant = std::move(spread);
}

void narrow_node_range(Grant& grant, const Queue& queue) {
  TaskLayout& layout = grant.layout;
  grant.nodes = std::clamp(queue.nodes.max.value_or(grant.nodes), *layout.min_nodes, grant.nodes);
  if (layout.tasks && !layout.tasks_per_node && queue.cores.max && grant.cores > *queue.cores.max) {
    const Count cores_each = layout.cores_per_task.value_or(1);
    layout.min_nodes =
        std::min(grant.nodes, ceil_div(*layout.tasks, std::max<Count>(*queue.cores.max / cores_each, 1)));
    grant.cores = capped_product(tasks_on_a_node(grant), cores_each);
    if (grant.mem_per_core) grant.mem = *grant.mem_per_core * grant.cores;
  }
  if (layout.min_nodes >= grant.nodes) layout.min_nodes.reset();
}

void narrow_slot_range(Grant& grant, Count least, const Queue& queue) {
  std::optional<Count>& tasks = grant.layout.tasks;
  const Count most =
      std::max(least, capped_product(*queue.cores.max, tasks ? queue.nodes.max.value_or(max_count) : 1));
  if (tasks) tasks = std::min(*tasks, most);
  grant.cores = std::min(grant.cores, most);
  if (grant.mem_per_core) grant.mem = *grant.mem_per_core * grant.cores;
}

void pack_chunks(Grant& grant, const Queue& queue) {
  const Count chunks = grant.nodes;
  const Count on_a_node = std::min(chunks, std::max(ceil_div(chunks, queue.nodes.max.value_or(chunks)),
                                                    ceil_div(queue.cores.min.value_or(1), grant.cores)));
  if (on_a_node == 1) return;
  grant.layout = {.tasks = chunks, .cores_per_task = grant.cores, .free_nodes = true};
  if (grant.gpus > 0) grant.layout.gpus_per_task = grant.gpus;
  if (grant.mem) {
    grant.mem_per_core = Bytes{std::max<Count>(grant.mem->count() / grant.cores, 1)};
    grant.mem = *grant.mem * on_a_node;
  }
  if (grant.disk) grant.disk = *grant.disk * on_a_node;
  grant.nodes = ceil_div(chunks, on_a_node);
  grant.cores = capped_product(grant.cores, on_a_node);
  grant.gpus = capped_product(grant.gpus, on_a_node);
}

void hold_unlike_parts(Grant& grant, const Size& script) {
  grant.cores = std::max(grant.cores, ceil_div(*script.total_cores, grant.nodes));
  grant.gpus = std::max(grant.gpus, ceil_div(script.total_gpus.value_or(0), grant.nodes));
  if (script.total_mem)
    grant.mem = std::max(grant.mem, std::optional{Bytes{ceil_div(script.total_mem->count(), grant.nodes)}});
}

}  // namespace rq
