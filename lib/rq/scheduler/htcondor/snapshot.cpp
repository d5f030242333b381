#include "rq/scheduler/htcondor/snapshot.hpp"

#include <algorithm>

namespace rq::htcondor {
namespace {

NodeAmounts amounts_in(const Ad& ad, std::string_view cores, std::string_view mem, std::string_view gpus) {
  return {std::min(ad.number(cores).value_or(0), max_count), ad.size(mem, MiB).value_or(Bytes{}),
          std::min(ad.number(gpus).value_or(0), max_count)};
}

}  // namespace

const Projection& free_slot_projection() {
  static const Projection projection{
      {"TotalSlotCpus", "TotalSlotMemory", "TotalSlotGPUs", "Cpus", "Memory", "GPUs", "State"},
      {"GPUs_DeviceName"}};
  return projection;
}

const Projection& idle_job_projection() {
  static const Projection projection{{"RequestCpus", "RequestMemory", "RequestGPUs"}, {"ConcurrencyLimits"}};
  return projection;
}

ClusterSnapshot snapshot_of(const std::vector<Ad>& slots, const std::vector<Ad>& idle_jobs) {
  ClusterSnapshot snapshot{.queues_are_sizes = true};
  for (const Ad& slot : slots) {
    const std::string_view state = slot.text("State");
    ClusterSnapshot::Node& node = snapshot.nodes.emplace_back();
    node.kind.size = amounts_in(slot, "TotalSlotCpus", "TotalSlotMemory", "TotalSlotGPUs");
    if (const std::string_view device = slot.text("GPUs_DeviceName"); !device.empty())
      node.kind.gpu_types = {to_alphanumeric(lower_case(device), '_')};
    node.in_service = state != "Owner" && state != "Drained";
    // A partitionable slot stays unclaimed, and shows what is left of it.
    if (state == "Unclaimed" || state == "Backfill") node.free = amounts_in(slot, "Cpus", "Memory", "GPUs");
  }
  for (const Ad& job : idle_jobs) {
    if (!job.text("ConcurrencyLimits").empty()) continue;
    ClusterSnapshot::append(
        snapshot.waiting,
        {{.partitions = {""}, .each = amounts_in(job, "RequestCpus", "RequestMemory", "RequestGPUs")}});
  }
  return snapshot;
}

}  // namespace rq::htcondor
