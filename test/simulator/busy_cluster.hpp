// Two equal partitions under other people's jobs. Each schedules by EASY backfilling: jobs start in the order
// in which they came, and a later one may go first if that does not delay the first in line.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "rq/model/snapshot.hpp"

namespace rq::simulator {

struct LoggedJob {
  Instant submitted;
  Seconds run{};
  Seconds limit{};
  Count cores = 1;
  /// Whether it may start in each partition.
  std::array<bool, 2> may_use{};
  /// Its number among our own jobs.
  std::optional<std::size_t> own;
};

/// A copy goes its own way, which is how hindsight is found.
class BusyCluster {
 public:
  static constexpr std::array names{"a", "b"};

  /// `others` are in order of submission, and must outlive it.
  BusyCluster(Count cores, std::span<const LoggedJob> others) : cores_(cores), others_(others) {}

  void run_until(Instant end);
  /// Until the next job arrives or ends.
  void step(Instant end = distant_future);
  void submit(const LoggedJob& job);

  ClusterSnapshot snapshot(bool hides_others) const;
  /// Of our jobs that run or wait there.
  Count own_cores_in(std::size_t partition) const;
  bool has_own_job_waiting(std::optional<std::size_t> number = std::nullopt) const;
  Instant now() const { return now_; }

  /// Of our jobs, in the order in which they started.
  std::vector<Seconds> own_waits;

 private:
  struct Running {
    LoggedJob job;
    Instant started;
  };

  Count idle_cores(std::size_t partition) const;
  /// When there will be room for so many cores, by the time limits, and how many more are free then.
  std::pair<Instant, Count> room_for(Count cores, std::size_t partition) const;
  void schedule(std::size_t partition);

  Count cores_;
  std::span<const LoggedJob> others_;
  Instant now_ = distant_past;
  std::vector<LoggedJob> waiting_;
  /// In the order of their time limits' ends.
  std::array<std::vector<Running>, 2> running_;
};

}  // namespace rq::simulator
