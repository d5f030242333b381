#include "rq/scheduler/lsf/queue_shapes.hpp"

#include <algorithm>
#include <tuple>

namespace rq::lsf {
namespace {

DiscoveredQueue queue_of_shape(const QueueOnHosts& source, const NodeShape& shape, Count host_count) {
  DiscoveredQueue found{.queue = source.queue};
  Queue& queue = found.queue;
  shape.set_bounds_of(queue);
  lower_to_total(queue.cores.max, source.total_cores);
  lower_to_total(queue.mem.max, source.total_mem);
  if (queue.mem.max && *queue.mem.max > MiB) queue.mem.max = MiB * (queue.mem.max->count() / MiB.count());

  const Count allowed = std::min(host_count, queue.nodes.max.value_or(host_count));
  Count nodes = allowed;
  if (source.total_cores) nodes = std::min(nodes, *source.total_cores / std::max<Count>(*queue.cores.max, 1));
  if (source.total_mem) {
    nodes = std::min(nodes, source.total_mem->count() / std::max<Count>(queue.mem.max->count(), 1));
  }
  queue.nodes.max = std::max({nodes, Count{1}, queue.nodes.min.value_or(1)});
  found.notes.push_back(counted(host_count, "node"));
  if (*queue.nodes.max < allowed) {
    found.notes.emplace_back(
        "the queue limits a job's total cores or memory, so max_nodes is how many full nodes fit in that "
        "limit");
  }
  return found;
}

}  // namespace

std::vector<DiscoveredQueue> shaped_queues(const QueueOnHosts& queue, const HostShapes& hosts) {
  ShapeCounts counts;
  for (const std::string& name : queue.hosts) {
    if (const auto host = hosts.find(name); host != hosts.end()) ++counts[host->second];
  }
  if (counts.empty()) {
    DiscoveredQueue bare{queue.queue, {"no node of this queue is known: set max_cores and max_mem by hand"}};
    bare.queue.cores.max = queue.total_cores;
    bare.queue.mem.max = queue.total_mem;
    bare.queue.gpus.max = 0;
    bare.queue.nodes.max = queue.queue.nodes.max.value_or(queue.queue.nodes.min.value_or(1));
    return {bare};
  }

  const ShapeCounts largest = largest_shapes(merge_like_shapes(counts), AlsoNeeds::as_many_nodes);
  std::vector<std::pair<NodeShape, Count>> shapes(largest.begin(), largest.end());
  std::ranges::stable_sort(shapes, {}, [](const auto& entry) {
    return std::tuple{-entry.second, entry.first.cores, entry.first.mem};
  });

  std::vector<DiscoveredQueue> queues;
  for (const auto& [shape, count] : shapes) {
    DiscoveredQueue next = queue_of_shape(queue, shape, count);
    const bool repeats = std::ranges::any_of(queues, [&](const DiscoveredQueue& earlier) {
      return earlier.queue.cores.max == next.queue.cores.max && earlier.queue.mem.max == next.queue.mem.max &&
             earlier.queue.gpus.max == next.queue.gpus.max;
    });
    if (!repeats) queues.push_back(std::move(next));
  }
  make_names_unique(queues);
  return queues;
}

}  // namespace rq::lsf
