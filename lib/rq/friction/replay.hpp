// What others would have waited without me, by simulating an EASY-backfill scheduler twice.
#pragma once

#include <span>

#include "rq/friction/figures.hpp"

namespace rq {

/// Simulated job-hours of waiting.
struct BackfillReplay {
  double others_wait_hours = 0;
  double others_wait_hours_without_me = 0;
  double my_wait_hours = 0;

  /// Can be negative: backfilling is chaotic, and removing a job sometimes delays others.
  double replay_hours() const { return others_wait_hours - others_wait_hours_without_me; }
};

/// Jobs that became eligible together queue in the order given. All are simulated, and waiting is counted
/// within `range`. One that never started is left out; one still running ends with the range or the log; one
/// wider than `capacity` takes all of it; one whose wait does not count arrives when it really started.
/// Time grows with jobs times queue length, so a capacity far too small is slow. Throws InputError for a
/// capacity under 1.
BackfillReplay replay_backfill(std::span<const FrictionJob> jobs, Count capacity, TimeRange range = {});

}  // namespace rq
