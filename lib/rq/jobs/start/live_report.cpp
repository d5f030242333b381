#include "rq/jobs/start/live_report.hpp"

#include "rq/plan/start/start.hpp"

namespace rq {
namespace {

LiveQueue live_queue(const Queue& queue, const LimitBook& book) {
  if (!book.cluster) return {&queue};
  const Vacancies& vacancies = book.cluster->vacancies;
  NodeNeed need = book.cluster->least_need_in(queue);
  if (queue.gpu_types.size() == 1) need.gpu_type = queue.gpu_types.front();
  // A partition may have a queue for its nodes with GPUs, and one for those without.
  if (queue.discovered && queue.gpus.max > 0) need.least_node.gpus = 1;
  LiveQueue live{&queue, vacancies.free_for(need), vacancies.waiting_in(queue.partition)};
  if (queue.gpus.max == 0 && live.free.cores) live.free.gpus = 0;
  return live;
}

}  // namespace

std::vector<LiveQueue> live_queues(const Profile& profile, const LimitBook& book) {
  std::vector<LiveQueue> queues;
  queues.reserve(profile.queues.size());
  for (const Queue& queue : profile.queues) queues.push_back(live_queue(queue, book));
  return queues;
}

std::vector<LiveQueue> live_queues_for(const ResolvedRequest& resolved, const Profile& profile,
                                       const LimitBook& book) {
  std::vector<LiveQueue> queues;
  for (const Queue& queue : profile.queues) {
    const Placement placement = place_in(queue, profile, resolved, book);
    if (placement.status == Placed::no_fit) continue;
    queues.emplace_back(live_queue(queue, book)).fits_now =
        placement.status == Placed::full ? 0 : fits_now(placement, book);
  }
  return queues;
}

Columns<LiveQueue> free_columns() {
  using enum ColumnKind;
  return {{"free_cores", count, "Free cores on all its nodes, less those that waiting jobs will take",
           [](const LiveQueue& row) { return row.free.cores; }, true, true},
          {"free_mem_bytes", bytes, "Free memory on the nodes that have a core free",
           [](const LiveQueue& row) { return row.free.mem; }},
          {"free_gpus", count, "Free GPUs on the nodes that have a core and memory free",
           [](const LiveQueue& row) { return row.free.gpus; }},
          {"waiting", count, "Jobs of all users that wait for room there", &LiveQueue::waiting, true, true}};
}

}  // namespace rq
