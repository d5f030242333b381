#include "rq/scheduler/htcondor/slots.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "rq/scheduler/common/node_shapes.hpp"

namespace rq::htcondor {
namespace {

/// Requests are rounded up to this, and some pools then refuse a slot that is only a little too small.
constexpr Bytes memory_quantum = MiB * 128;

DiscoveredQueue queue_for(const NodeShape& shape, Count slots) {
  Queue queue{.name = fmt::format("c{}_m{}", *shape.cores, shape.mem->count() / GiB.count())};
  if (shape.gpus > 0) queue.name += fmt::format("_g{}", shape.gpus);
  if (!shape.gpu_type.empty()) queue.name += "_" + shape.gpu_type;
  shape.set_bounds_of(queue);
  const Count quanta = shape.mem->count() / memory_quantum.count();
  if (quanta > 0) queue.mem.max = memory_quantum * quanta;
  // The machine's totals, since a slot's own shrink as jobs are carved from it.
  queue.directives = {fmt::format("requirements = TARGET.TotalCpus >= {} && TARGET.TotalMemory >= {}",
                                  *shape.cores, queue.mem.max->in(MiB))};
  return {std::move(queue), {counted(slots, "slot") + " of this shape"}};
}

}  // namespace

const Projection& slot_projection() {
  // On a partitionable slot, Cpus and Memory are only what is still free.
  static const Projection projection{{"TotalSlotCpus", "TotalSlotMemory", "TotalSlotGPUs", "Arch"},
                                     {"GPUs_DeviceName", "FileSystemDomain"}};
  return projection;
}

Discovery discover_shapes(const std::vector<Ad>& slots, std::string_view architecture,
                          std::string_view file_system) {
  ShapeCounts shapes;
  Count foreign = 0;
  Count unshared = 0;
  for (const Ad& slot : slots) {
    const Count cores = slot.number("TotalSlotCpus").value_or(0);
    const auto mem = slot.size("TotalSlotMemory", MiB);
    if (cores == 0 || !mem) continue;
    if (!architecture.empty() && !equal_ignoring_case(slot.text("Arch"), architecture)) {
      ++foreign;
      continue;
    }
    if (!file_system.empty() && !equal_ignoring_case(slot.text("FileSystemDomain"), file_system)) {
      ++unshared;
      continue;
    }
    const Count gpus = slot.number("TotalSlotGPUs").value_or(0);
    const std::string type = gpus > 0 ? to_alphanumeric(lower_case(slot.text("GPUs_DeviceName")), '_') : "";
    ++shapes[{.gpu_type = type, .gpus = gpus, .cores = cores, .mem = mem}];
  }
  // A queue requires machines of at least its size, so a small shape is worth one beside a larger.
  Discovery discovery;
  for (const auto& [shape, count] : merge_like_shapes(shapes))
    discovery.queues.push_back(queue_for(shape, count));
  std::ranges::stable_sort(discovery.queues, {},
                           [](const DiscoveredQueue& found) { return found.queue.gpus.max; });
  make_names_unique(discovery.queues);
  if (foreign > 0)
    discovery.notes.push_back("left out " + counted(foreign, "slot") + " of another architecture");
  if (unshared > 0) {
    discovery.notes.push_back(
        fmt::format("left out {} whose FileSystemDomain is not {}: rq's jobs need this machine's files, and "
                    "would never start there without shared_filesystem = false in [site.htcondor]",
                    counted(unshared, "slot"), in_quotes(file_system)));
  }
  discovery.notes.emplace_back(shapes.empty()
                                   ? "the pool advertises no usable slots just now"
                                   : "HTCondor advertises no time limits; set max_time if the pool has one");
  return discovery;
}

Topology topology_of(const std::vector<Ad>& slots) {
  Count cores = 0;
  for (const Ad& slot : slots) cores += std::min(max_count, slot.number("TotalSlotCpus").value_or(0));
  return {.node_groups = {{.partitions = {""}, .cores = cores > 0 ? std::optional{cores} : std::nullopt}}};
}

}  // namespace rq::htcondor
