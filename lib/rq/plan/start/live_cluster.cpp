#include "rq/plan/start/live_cluster.hpp"

#include <algorithm>

#include "rq/plan/shape.hpp"

namespace rq {

NodeNeed LiveCluster::least_need_in(const Queue& queue) const {
  NodeNeed need{.partitions = {queue.partition}, .each = {.cores = 1, .mem = MiB}, .time = 1s};
  if (const auto found = features_by_queue.find(queue.name); found != features_by_queue.end())
    need.features = found->second;
  if (vacancies.cluster().queues_are_sizes && !queue.directives.empty())
    need.least_node = {queue.cores.max.value_or(0), queue.mem.max.value_or(Bytes{})};
  // No node is this large, so nothing is known.
  if (has(unseen_queues, queue.name)) need.least_node.cores = max_count + 1;
  return need;
}

NodeNeed LiveCluster::need_in(const Queue& queue, const Grant& grant, const Size& asked,
                              const Strings& features) const {
  NodeNeed need = least_need_in(queue);
  if (!features.empty()) need.features = features;
  need.each = {grant.cores, expected_mem(grant, queue).value_or(MiB), grant.gpus};
  need.parts = grant.nodes;
  need.time = expected_time(grant, queue);
  need.whole_nodes = takes_whole_nodes(grant, queue);
  if (need.whole_nodes) {
    need.each = {std::min(grant.cores, asked.cores.value_or(1)),
                 std::min(need.each.mem, asked.mem.value_or(MiB)),
                 std::min(grant.gpus, asked.gpus.value_or(0))};
  } else if (grant.layout.free_nodes && grant.layout.tasks > 1 && grant.gpus == 0) {
    const Count cores = grant.layout.cores_per_task.value_or(1);
    const bool is_per_core = grant.mem_per_core || !grant.mem;
    need.each = {cores, is_per_core ? Bytes{need.each.mem.count() / grant.cores} * cores : need.each.mem};
    need.parts = *grant.layout.tasks;
    need.parts_share_nodes = true;
  }
  if (has(queue.unsent, "gpus")) need.each.gpus = 0;
  if (need.each.gpus > 0)
    need.gpu_type =
        grant.gpu_type.empty() && queue.gpu_types.size() == 1 ? queue.gpu_types[0] : grant.gpu_type;
  return need;
}

}  // namespace rq
