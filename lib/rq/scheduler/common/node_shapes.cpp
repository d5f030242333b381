#include "rq/scheduler/common/node_shapes.hpp"

#include <algorithm>
#include <set>

#include <fmt/format.h>

namespace rq {

bool NodeShape::offers_gpus_of(const NodeShape& other) const {
  return (gpus > 0) == (other.gpus > 0) && (other.gpu_type.empty() || gpu_type == other.gpu_type);
}

bool NodeShape::covers(const NodeShape& other) const {
  return offers_gpus_of(other) && gpus >= other.gpus && cores >= other.cores && mem >= other.mem &&
         time.value_or(Seconds::max()) >= other.time.value_or(Seconds::max());
}

void NodeShape::set_bounds_of(Queue& queue) const {
  queue.cores.max = cores;
  queue.mem.max = mem;
  queue.gpus.max = gpus;
  if (!gpu_type.empty()) queue.gpu_types = {gpu_type};
  if (time) queue.time.max = time;
}

ShapeCounts merge_like_shapes(const ShapeCounts& shapes) {
  ShapeCounts merged;
  for (const auto& [shape, count] : shapes) {
    const auto like = std::ranges::find_if(merged, [&next = shape](const auto& entry) {
      NodeShape least = entry.first;
      if (!least.mem || !next.mem || (*next.mem - *least.mem).count() > least.mem->count() * 3 / 100)
        return false;
      least.mem = next.mem;
      return least == next;
    });
    merged[like == merged.end() ? shape : like->first] += count;
  }
  return merged;
}

ShapeCounts largest_shapes(const ShapeCounts& shapes, AlsoNeeds needs) {
  ShapeCounts largest = shapes;
  std::erase_if(largest, [&](const auto& small) {
    return std::ranges::any_of(shapes, [&](const auto& large) {
      return large.first != small.first && large.first.covers(small.first) &&
             (needs != AlsoNeeds::as_many_nodes || large.second >= small.second) &&
             (needs != AlsoNeeds::equal_cores || large.first.cores == small.first.cores);
    });
  });
  return largest;
}

void make_names_unique(std::vector<DiscoveredQueue>& queues) {
  std::set<std::string> names;
  for (DiscoveredQueue& found : queues) {
    const std::string stem = found.queue.name;
    for (int copy = 2; !names.insert(found.queue.name).second; ++copy)
      found.queue.name = fmt::format("{}-{}", stem, copy);
  }
}

}  // namespace rq
