#include "rq/scheduler/pbs/queue_shapes.hpp"

#include <algorithm>

namespace rq::pbs {
namespace {

/// What one job can have of a host.
NodeShape within_totals(NodeShape shape, const Queue& limits) {
  lower_to_total(shape.cores, limits.max_total_cores);
  lower_to_total(shape.mem, limits.max_total_mem);
  shape.gpus = std::min(shape.gpus, limits.max_total_gpus.value_or(shape.gpus));
  if (shape.mem > MiB) shape.mem = MiB * (shape.mem->count() / MiB.count());
  return shape;
}

/// For each shape, and for the least of them all, the number of hosts that have at least as much.
ShapeCounts hosts_that_hold(const ShapeCounts& counts) {
  ShapeCounts holding = counts;
  NodeShape least = counts.begin()->first;
  for (const auto& [shape, count] : counts) {
    least = {.gpus = std::min(least.gpus, shape.gpus),
             .cores = std::min(least.cores, shape.cores),
             .mem = std::min(least.mem, shape.mem)};
  }
  holding.try_emplace(least);
  for (auto& [shape, total] : holding) {
    total = 0;
    for (const auto& [host, count] : counts) {
      if (host.gpus >= shape.gpus && host.cores >= shape.cores && host.mem >= shape.mem) total += count;
    }
  }
  return holding;
}

/// A minimum that one node cannot meet becomes a minimum of nodes.
void spread_minima(Queue& queue) {
  const auto spread = [&](auto& bounds, auto amount) {
    if (!bounds.min || !bounds.max || bounds.min <= bounds.max) return;
    const Count nodes = ceil_div(amount(*bounds.min), std::max<Count>(amount(*bounds.max), 1));
    if (nodes > queue.nodes.min.value_or(1)) queue.nodes.min = nodes;
    bounds.min.reset();
  };
  if (queue.gpus.min > queue.gpus.max && queue.gpus.max == 0) queue.gpus.max = queue.gpus.min;
  const bool needs_gpus = queue.gpus.min.has_value();
  spread(queue.cores, [](Count cores) { return cores; });
  spread(queue.gpus, [](Count gpus) { return gpus; });
  spread(queue.mem, [](Bytes mem) { return mem.count(); });
  if (needs_gpus && !queue.gpus.min) queue.gpus.min = 1;
  queue.nodes.max = std::max({queue.nodes.max.value_or(1), queue.nodes.min.value_or(1), Count{1}});
}

}  // namespace

std::vector<DiscoveredQueue> queues_on_hosts(const Queue& limits, const std::set<std::string>& names,
                                             const HostShapes& hosts) {
  ShapeCounts counts;
  for (const std::string& name : names) {
    const auto host = hosts.find(name);
    if (host != hosts.end() && (host->second.gpus > 0 || !limits.gpus.min))
      ++counts[within_totals(host->second, limits)];
  }
  if (counts.empty()) {
    DiscoveredQueue bare{limits, {"no node of this queue is known: set max_cores and max_mem by hand"}};
    within_totals({.gpus = limits.max_total_gpus.value_or(0)}, limits).set_bounds_of(bare.queue);
    spread_minima(bare.queue);
    return {bare};
  }

  counts = merge_like_shapes(counts);
  const ShapeCounts largest = largest_shapes(hosts_that_hold(counts), AlsoNeeds::as_many_nodes);
  std::vector<std::pair<NodeShape, Count>> shapes(largest.begin(), largest.end());
  std::ranges::stable_sort(shapes, {}, [&](const auto& entry) {
    const auto own = counts.find(entry.first);
    return own == counts.end() ? 0 : -own->second;
  });
  std::vector<DiscoveredQueue> queues;
  for (const auto& [shape, count] : shapes) {
    Queue& queue = queues.emplace_back(DiscoveredQueue{limits, {counted(count, "node")}}).queue;
    shape.set_bounds_of(queue);
    queue.nodes.max = std::min(count, limits.nodes.max.value_or(count));
    spread_minima(queue);
  }
  make_names_unique(queues);
  return queues;
}

}  // namespace rq::pbs
