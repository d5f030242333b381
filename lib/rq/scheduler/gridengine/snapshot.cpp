#include "rq/scheduler/gridengine/snapshot.hpp"

#include <algorithm>

#include "rq/scheduler/common/replies.hpp"

namespace rq::gridengine {
namespace {

std::optional<Count> amount_in(std::string_view text) {
  const auto amount = to_real(split_once(text, '(').first);
  return amount ? std::optional{static_cast<Count>(std::clamp(*amount, 0.0, double{max_count}))}
                : std::nullopt;
}

// qhost shows only what is left of memory and GPUs, so a host's size is that and what its jobs have `booked`.
void add_host(const Host& host, const NodeAmounts& booked, const Dialect& dialect,
              ClusterSnapshot& snapshot) {
  const auto host_slots = amount_in(value_of(host.left, "slots"));
  const auto mem = to_memory(value_of(host.left, dialect.memory_resource));
  Count gpus = 0;
  for (const auto& [name, value] : host.left) {
    if (is_gpu_resource(name, dialect)) gpus = amount_in(value).value_or(0);
  }
  const std::size_t first = snapshot.nodes.size();
  for (const auto& [queue, slots] : host.queue_slots) {
    const auto open = host.open_slots.find(queue);
    const bool in_service = open != host.open_slots.end();
    const ClusterSnapshot::Node node{
        .kind = {.partitions = {"", queue},
                 .size = {slots, mem ? *mem + booked.mem : max_bytes, gpus + booked.gpus},
                 .counts_mem = mem.has_value()},
        .in_service = in_service,
        .free = {in_service ? std::min(open->second, host_slots.value_or(max_count)) : 0,
                 mem.value_or(Bytes{}), gpus}};
    // Queues that draw on the same slots are one node, so that a job in one takes room in the other.
    const auto shared = std::find_if(snapshot.nodes.begin() + static_cast<std::ptrdiff_t>(first),
                                     snapshot.nodes.end(), [&](const ClusterSnapshot::Node& other) {
                                       return host_slots == node.free.cores && other.free == node.free &&
                                              other.kind.size == node.kind.size &&
                                              other.in_service == in_service;
                                     });
    shared != snapshot.nodes.end() ? shared->kind.partitions.push_back(queue)
                                   : snapshot.nodes.push_back(node);
  }
}

}  // namespace

ClusterSnapshot snapshot_of(const std::vector<Host>& hosts, const std::vector<QueueEntry>& entries,
                            const Dialect& dialect, Instant now) {
  ClusterSnapshot snapshot;
  std::map<std::string, NodeAmounts> booked;
  for (const QueueEntry& entry : entries) {
    if (entry.is_waiting() && entry.state != "qw" && entry.state != "Rq") continue;
    NodeNeed need = need_of_held(size_of(entry.resources, entry.slots, dialect), entry.queue);
    if (!entry.is_waiting()) {
      NodeAmounts& sum = booked[entry.host];
      sum = {0, std::min(sum.mem + need.each.mem, max_bytes), sum.gpus + need.each.gpus};
    }
    need.whole_nodes = asks_exclusive(entry.resources);
    if (entry.slots > 1 && spreads(entry.parallel_environment, dialect)) {
      need.each = {1, Bytes{need.each.mem.count() / entry.slots}};
      need.parts = entry.slots;
      need.parts_share_nodes = true;
    }
    if (need.time && entry.started) need.time = std::max(*need.time - (now - *entry.started), 0s);
    ClusterSnapshot::append(entry.is_waiting() ? snapshot.waiting : snapshot.running,
                            {std::move(need), std::max<Count>(std::ssize(entry.tasks), 1)});
  }
  for (const Host& host : hosts) add_host(host, booked[host.name], dialect, snapshot);
  return snapshot;
}

}  // namespace rq::gridengine
