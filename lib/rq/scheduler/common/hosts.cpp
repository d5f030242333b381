#include "rq/scheduler/common/hosts.hpp"

#include <algorithm>

#include <fmt/format.h>

namespace rq {
namespace {

bool shape_covers(const HostShape& large, const HostShape& small) {
  // A host with GPUs does not stand in for one without, which is the better place for other work.
  return large.cores >= small.cores && large.mem >= small.mem && large.gpus >= small.gpus &&
         (large.gpus > 0) == (small.gpus > 0);
}

DiscoveredQueue queue_of_shape(const QueueOnHosts& source, const HostShape& shape, Count host_count) {
  DiscoveredQueue found{.queue = source.queue};
  Queue& queue = found.queue;
  queue.cores.max = std::min(shape.cores, source.total_cores.value_or(shape.cores));
  queue.gpus.max = std::min(shape.gpus, source.total_gpus.value_or(shape.gpus));
  queue.mem.max = shape.mem && source.total_mem ? std::min(shape.mem, source.total_mem)
                                                : std::max(shape.mem, source.total_mem);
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
    found.notes.emplace_back("the queue limits a job's totals; max_nodes is how many full nodes they allow");
  }
  return found;
}

}  // namespace

std::vector<DiscoveredQueue> shaped_queues(const QueueOnHosts& queue, const HostShapes& hosts) {
  std::map<HostShape, Count> counts;
  for (const std::string& name : queue.hosts) {
    if (const auto host = hosts.find(name); host != hosts.end()) ++counts[host->second];
  }
  if (counts.empty()) {
    DiscoveredQueue bare{queue.queue, {"no node of this queue is known: set max_cores and max_mem by hand"}};
    bare.queue.cores.max = queue.total_cores;
    bare.queue.mem.max = queue.total_mem;
    bare.queue.gpus.max = queue.total_gpus.value_or(0);
    bare.queue.nodes.max = queue.queue.nodes.max.value_or(queue.queue.nodes.min.value_or(1));
    return {bare};
  }

  // Like hosts report slightly different memory, so the least of each near-equal run stands for them all.
  std::vector<std::pair<HostShape, Count>> shapes;
  for (const auto& [shape, count] : counts) {
    const auto near = std::ranges::find_if(shapes, [&, &next = shape](const auto& entry) {
      const Bytes mem = entry.first.mem.value_or(Bytes{});
      return entry.first.cores == next.cores && entry.first.gpus == next.gpus &&
             next.mem.value_or(Bytes{}).count() - mem.count() <= mem.count() / 50;
    });
    near == shapes.end() ? void(shapes.emplace_back(shape, count)) : void(near->second += count);
  }
  std::ranges::stable_sort(shapes, std::greater{}, &std::pair<HostShape, Count>::second);

  std::vector<DiscoveredQueue> queues;
  for (const auto& entry : shapes) {
    // A covered shape is still worth a queue if it has more nodes to offer.
    const bool covered = std::ranges::any_of(shapes, [&](const auto& other) {
      return &other != &entry && other.second >= entry.second && shape_covers(other.first, entry.first);
    });
    if (covered) continue;
    DiscoveredQueue next = queue_of_shape(queue, entry.first, entry.second);
    const bool repeats = std::ranges::any_of(queues, [&](const DiscoveredQueue& earlier) {
      return earlier.queue.cores.max == next.queue.cores.max && earlier.queue.mem.max == next.queue.mem.max &&
             earlier.queue.gpus.max == next.queue.gpus.max;
    });
    if (repeats) continue;
    if (!queues.empty()) next.queue.name += fmt::format("-{}", queues.size() + 1);
    queues.push_back(std::move(next));
  }
  return queues;
}

std::vector<NodeGroup> pools_of(const std::vector<QueueOnHosts>& queues, const HostShapes& hosts) {
  struct Group {
    Strings partitions;
    std::set<std::string> hosts;
  };
  std::vector<Group> groups;
  for (const QueueOnHosts& queue : queues) {
    Group joined;
    std::erase_if(groups, [&](const Group& group) {
      if (std::ranges::none_of(queue.hosts, [&](const auto& host) { return group.hosts.contains(host); })) {
        return false;
      }
      joined.partitions.insert(joined.partitions.end(), group.partitions.begin(), group.partitions.end());
      joined.hosts.insert(group.hosts.begin(), group.hosts.end());
      return true;
    });
    joined.partitions.push_back(queue.queue.partition);
    joined.hosts.insert(queue.hosts.begin(), queue.hosts.end());
    groups.push_back(std::move(joined));
  }

  std::vector<NodeGroup> pools;
  for (Group& group : groups) {
    NodeGroup& pool = pools.emplace_back(NodeGroup{.partitions = std::move(group.partitions)});
    for (const std::string& name : group.hosts) {
      const auto host = hosts.find(name);
      if (host != hosts.end()) pool.cores = pool.cores.value_or(0) + host->second.cores;
    }
  }
  return pools;
}

}  // namespace rq
