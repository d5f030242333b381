#include "rq/friction/replay.hpp"

#include <algorithm>
#include <cstddef>
#include <deque>
#include <functional>
#include <queue>
#include <vector>

#include "rq/base/error.hpp"

namespace rq {
namespace {

struct SimulatedJob {
  Instant arrival;
  Seconds run{};
  Seconds estimate{};
  Count processors = 0;
  bool mine = false;
  bool wait_counts = true;
};

class EasyBackfill {
 public:
  EasyBackfill(Count capacity, TimeRange counted) : idle_(capacity), counted_(counted) {}

  // Jobs are in order of arrival.
  void run(std::span<const SimulatedJob> jobs) {
    auto next = jobs.begin();
    while (next != jobs.end() || !queue_.empty()) {
      now_ = next != jobs.end() ? next->arrival : Instant::max();
      if (!ends_.empty()) now_ = std::min(now_, ends_.top().time);
      while (!ends_.empty() && ends_.top().time == now_) finish_next();
      for (; next != jobs.end() && next->arrival == now_; ++next) queue_.push_back(&*next);
      for (; !queue_.empty() && queue_.front()->processors <= idle_; queue_.pop_front())
        start(*queue_.front());
      if (queue_.size() > 1 && idle_ > 0) backfill();
    }
  }

  double my_wait_hours() const { return my_wait_hours_; }
  double others_wait_hours() const { return others_wait_hours_; }

 private:
  // Processors that the scheduler expects to be free at a time.
  struct Release {
    Instant time;
    Count processors = 0;
    auto operator<=>(const Release&) const = default;
  };
  struct End {
    Instant time;
    Release expected;
    bool operator>(const End& other) const { return time > other.time; }
  };

  void start(const SimulatedJob& job) {
    idle_ -= job.processors;
    const Release release{now_ + job.estimate, job.processors};
    releases_.insert(std::upper_bound(releases_.begin(), releases_.end(), release), release);
    ends_.push({now_ + job.run, release});
    const Seconds wait = std::min(now_, counted_.until) - std::max(job.arrival, counted_.since);
    if (job.wait_counts && wait > 0s) (job.mine ? my_wait_hours_ : others_wait_hours_) += to_hours(wait);
  }

  void finish_next() {
    const Release release = ends_.top().expected;
    ends_.pop();
    idle_ += release.processors;
    releases_.erase(std::lower_bound(releases_.begin(), releases_.end(), release));
  }

  // When the head of the queue will fit, and the processors that it will leave spare.
  Release reservation() const {
    Release reserved{now_, idle_ - queue_.front()->processors};
    for (const Release& release : releases_) {
      if (reserved.processors >= 0 && release.time > reserved.time) break;
      reserved = {release.time, reserved.processors + release.processors};
    }
    return reserved;
  }

  void backfill() {
    auto [deadline, spare] = reservation();
    auto kept = queue_.begin() + 1;
    auto candidate = kept;
    for (; candidate != queue_.end() && idle_ > 0; ++candidate) {
      const SimulatedJob& job = **candidate;
      const bool ends_in_time = now_ + job.estimate <= deadline;
      if (job.processors <= idle_ && (ends_in_time || job.processors <= spare)) {
        if (!ends_in_time) spare -= job.processors;
        start(job);
      } else {
        *kept++ = &job;
      }
    }
    queue_.erase(kept, candidate);
  }

  Count idle_;
  TimeRange counted_;
  Instant now_;
  std::deque<const SimulatedJob*> queue_;
  std::vector<Release> releases_;
  std::priority_queue<End, std::vector<End>, std::greater<>> ends_;
  double my_wait_hours_ = 0;
  double others_wait_hours_ = 0;
};

std::vector<SimulatedJob> jobs_to_simulate(std::span<const FrictionJob> jobs, Count capacity, Instant last) {
  std::vector<SimulatedJob> simulated;
  simulated.reserve(jobs.size());
  for (const FrictionJob& job : jobs) {
    const Instant end = job.end < distant_future ? job.end : last;
    if (job.processors <= 0 || job.start >= end) continue;
    const Seconds run = end - job.start;
    simulated.push_back({.arrival = job.wait_counts ? std::min(job.eligible, job.start) : job.start,
                         .run = run,
                         .estimate = std::max(run, std::min(job.requested_time, max_duration)),
                         .processors = std::min<Count>(job.processors, capacity),
                         .mine = job.mine,
                         .wait_counts = job.wait_counts});
  }
  std::ranges::stable_sort(simulated, {}, &SimulatedJob::arrival);
  return simulated;
}

}  // namespace

BackfillReplay replay_backfill(std::span<const FrictionJob> jobs, Count capacity, TimeRange range) {
  if (capacity < 1) throw InputError("a backfill replay needs a capacity of at least 1 core");
  std::vector<SimulatedJob> simulated = jobs_to_simulate(jobs, capacity, range_of_jobs(jobs, range).until);
  EasyBackfill with_me(capacity, range);
  with_me.run(simulated);
  std::erase_if(simulated, [](const SimulatedJob& job) { return job.mine; });
  EasyBackfill without_me(capacity, range);
  without_me.run(simulated);
  return {with_me.others_wait_hours(), without_me.others_wait_hours(), with_me.my_wait_hours()};
}

}  // namespace rq
