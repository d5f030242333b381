// Friction from job records: one sweep over the moments at which jobs begin to wait, start and end.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "rq/friction/figures.hpp"
#include "rq/friction/tally.hpp"

namespace rq {
namespace {

// What one job's event adds to the numbers of waiting and running jobs: -1, 0 or 1 each.
struct QueueEvent {
  Instant time;
  std::int32_t processors = 0;
  std::int8_t waiting = 0;
  std::int8_t running = 0;
  bool mine = false;
};

std::vector<QueueEvent> queue_events(std::span<const FrictionJob> jobs, TimeRange range) {
  std::vector<QueueEvent> events;
  events.reserve(3 * jobs.size());
  for (const FrictionJob& job : jobs) {
    if (job.processors <= 0 || job.end <= range.since) continue;
    const auto add = [&](Instant time, int waiting, int running) {
      if (time >= range.until) return;
      events.push_back({time, job.processors, static_cast<std::int8_t>(waiting),
                        static_cast<std::int8_t>(running), job.mine});
    };
    const Instant wait_end = std::min(job.start, job.end);
    const bool waits = job.wait_counts && job.eligible < wait_end;
    const bool runs = job.start < job.end;
    if (waits) add(job.eligible, 1, 0);
    if (waits || runs) add(wait_end, waits ? -1 : 0, runs ? 1 : 0);
    if (runs) add(job.end, 0, -1);
  }
  std::ranges::sort(events, {}, &QueueEvent::time);
  return events;
}

// Others' waiting jobs by size: a Fenwick tree over the sizes that occur.
class WaitingBySize {
 public:
  explicit WaitingBySize(std::span<const QueueEvent> events) {
    for (const QueueEvent& event : events) {
      if (event.waiting > 0 && !event.mine) sizes_.push_back(event.processors);
    }
    std::ranges::sort(sizes_);
    sizes_.erase(std::unique(sizes_.begin(), sizes_.end()), sizes_.end());
    tree_.resize(sizes_.size() + 1);
  }

  void add(Count processors, Count jobs) {
    for (std::size_t node = rank(processors); node < tree_.size(); node += node & -node) tree_[node] += jobs;
  }

  Count up_to(Count processors) const {
    Count jobs = 0;
    for (std::size_t node = rank(processors); node > 0; node &= node - 1) jobs += tree_[node];
    return jobs;
  }

 private:
  std::size_t rank(Count processors) const {
    return static_cast<std::size_t>(std::upper_bound(sizes_.begin(), sizes_.end(), processors) -
                                    sizes_.begin());
  }

  std::vector<std::int32_t> sizes_;
  std::vector<Count> tree_;
};

}  // namespace

Friction friction_of_jobs(std::span<const FrictionJob> jobs, std::optional<Count> capacity, TimeRange range) {
  range = range_of_jobs(jobs, range);
  const std::vector<QueueEvent> events = queue_events(jobs, range);
  WaitingBySize others(events);
  FrictionTally tally(range);
  NodeGroupSample state{.time = range.since, .capacity = capacity};

  const auto advance_to = [&](Instant time) {
    if (time <= state.time) return;
    if (capacity) {
      const Count idle = std::max<Count>(0, *capacity - state.busy_cores);
      state.others_blocked =
          state.my_cores > 0 ? others.up_to(idle + state.my_cores) - others.up_to(idle) : 0;
    }
    tally.add(state, time);
    state.time = time;
  };
  for (const QueueEvent& event : events) {
    advance_to(event.time);
    const Count cores = Count{event.running} * event.processors;
    state.busy_cores += cores;
    if (event.mine) {
      state.my_cores += cores;
      state.my_waiting += event.waiting;
    } else if (event.waiting != 0) {
      state.others_waiting += event.waiting;
      others.add(event.processors, event.waiting);
    }
  }
  advance_to(range.until);
  return tally.result();
}

}  // namespace rq
