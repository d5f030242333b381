#include "rq/scheduler/htcondor/slots.hpp"

#include <algorithm>
#include <map>

#include <fmt/format.h>

namespace rq::htcondor {
namespace {

/// Requests are rounded up to this, and some pools then refuse a slot that is only a little too small.
constexpr Bytes memory_quantum = MiB * 128;

struct Shape {
  Count gpus = 0;
  std::string gpu_type;
  Count cores = 0;
  /// Like machines differ by a few megabytes.
  Count whole_gib = 0;

  auto operator<=>(const Shape&) const = default;
};

struct ShapeSlots {
  Bytes least_mem = max_bytes;
  Count count = 0;
};

std::string gpu_type_of(std::string_view device_name) {
  std::string type = lower_case(device_name);
  std::ranges::replace_if(type, [](char c) { return !is_letter(c) && !is_digit(c); }, '_');
  return type;
}

DiscoveredQueue queue_for(const Shape& shape, const ShapeSlots& slots) {
  Queue queue{.name = fmt::format("c{}_m{}", shape.cores, shape.whole_gib)};
  queue.cores.max = shape.cores;
  const Count quanta = slots.least_mem.count() / memory_quantum.count();
  queue.mem.max = quanta > 0 ? memory_quantum * quanta : slots.least_mem;
  queue.gpus.max = shape.gpus;
  if (shape.gpus > 0) queue.name += fmt::format("_g{}", shape.gpus);
  if (!shape.gpu_type.empty()) {
    queue.name += "_" + shape.gpu_type;
    queue.gpu_types = {shape.gpu_type};
  }
  // The machine's totals, since a slot's own shrink as jobs are carved from it.
  queue.directives = {fmt::format("requirements = TARGET.TotalCpus >= {} && TARGET.TotalMemory >= {}",
                                  shape.cores, queue.mem.max->in(MiB))};
  return {std::move(queue), {counted(slots.count, "slot") + " of this shape"}};
}

}  // namespace

const Projection& slot_projection() {
  // On a partitionable slot, Cpus and Memory are only what is still free.
  static const Projection projection{{"TotalSlotCpus", "TotalSlotMemory", "TotalSlotGPUs", "Arch"},
                                     {"GPUs_DeviceName"}};
  return projection;
}

Discovery discover_shapes(const std::vector<Ad>& slots, std::string_view architecture) {
  std::map<Shape, ShapeSlots> shapes;
  Count foreign = 0;
  for (const Ad& slot : slots) {
    const Count cores = slot.number("TotalSlotCpus").value_or(0);
    const auto mem = slot.size("TotalSlotMemory", MiB);
    if (cores == 0 || !mem) continue;
    if (!architecture.empty() && !equal_ignoring_case(slot.text("Arch"), architecture)) {
      ++foreign;
      continue;
    }
    const Count gpus = slot.number("TotalSlotGPUs").value_or(0);
    const std::string type = gpus > 0 ? gpu_type_of(slot.text("GPUs_DeviceName")) : "";
    ShapeSlots& alike = shapes[{gpus, type, cores, mem->count() / GiB.count()}];
    alike.least_mem = std::min(alike.least_mem, *mem);
    ++alike.count;
  }
  Discovery discovery;
  for (const auto& [shape, alike] : shapes) discovery.queues.push_back(queue_for(shape, alike));
  if (foreign > 0)
    discovery.notes.push_back("left out " + counted(foreign, "slot") + " of another architecture");
  discovery.notes.emplace_back(shapes.empty()
                                   ? "the pool advertises no slots just now"
                                   : "HTCondor advertises no time limits; set max_time if the pool has one");
  return discovery;
}

Topology topology_of(const std::vector<Ad>& slots) {
  Count cores = 0;
  for (const Ad& slot : slots) cores += std::min(max_count, slot.number("TotalSlotCpus").value_or(0));
  return {.node_groups = {{.partitions = {""}, .cores = cores > 0 ? std::optional{cores} : std::nullopt}}};
}

}  // namespace rq::htcondor
