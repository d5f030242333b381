// How much other people waited while my jobs ran, for one node group. Two sources give the same figures:
// every job's record, or periodic samples of the queue.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "rq/base/calendar.hpp"
#include "rq/base/duration.hpp"
#include "rq/base/number.hpp"
#include "rq/friction/sample.hpp"

namespace rq {

/// Compact, since a log has millions: `distant_future` stands for "has not happened".
struct FrictionJob {
  /// When it began to wait: the scheduler's eligible time, else its submission.
  Instant eligible;
  /// Left unset if it never started. It then waits until `end`.
  Instant start = distant_future;
  /// Left unset if it is still waiting or running.
  Instant end = distant_future;
  /// Zero if unknown. Only the backfill replay uses it.
  Seconds requested_time{};
  /// A job with none is ignored.
  std::int32_t processors = 0;
  bool mine = false;
  /// False if it waited for something other than resources: a hold, a dependency, its owner's limit.
  bool wait_counts = true;
};

/// Whether a waiting job does not fit in the idle cores, but would with mine as well.
constexpr bool is_blocked_by_me(Count processors, Count idle_cores, Count my_cores) {
  return idle_cores < processors && processors <= idle_cores + my_cores;
}

/// Integrals over time. Divide one by `observed_hours` for a mean, such as the number of waiting jobs.
struct Contention {
  double observed_hours = 0;
  double my_core_hours = 0;
  /// Everybody's, mine included.
  double all_core_hours = 0;
  double my_wait_hours = 0;
  double others_wait_hours = 0;
  /// Others' waiting, times my part of the busy cores.
  double share_hours = 0;
  /// The time for which I ran while others waited, and what I used in it.
  double overlap_hours = 0;
  double my_overlap_core_hours = 0;

  Contention& operator+=(const Contention& other);

  /// These are unknown where there is nothing to divide by.
  std::optional<double> mean_others_waiting() const;
  std::optional<double> my_share_of_busy() const;
  std::optional<double> my_share_of_queued() const;
};

inline constexpr std::size_t hours_in_week = 168;
/// By local hour, from Monday 00:00. An hour that was never observed is unknown, not quiet.
using WeekProfile = std::array<Contention, hours_in_week>;

struct Friction {
  /// The range asked for, with each open side closed where the data ends.
  TimeRange range{distant_past, distant_past};
  Contention total;
  WeekProfile week;
  /// These three are unknown unless what they need was known throughout the observed time.
  std::optional<double> capacity_core_hours;
  std::optional<double> blocked_hours;
  /// Idle cores that work held back by my own limits could have used. Only samples can tell.
  std::optional<double> idle_held_back_core_hours;

  /// Busy cores over capacity.
  std::optional<double> utilisation() const;
  /// The part of `range` that was observed, from 0 to 1.
  double coverage() const;
};

/// Jobs may come in any order, and are clipped to `range`. A closed side of `range` is taken as observed, so
/// end it no later than now, and leave open what a log file may not cover. Takes n log n.
Friction friction_of_jobs(std::span<const FrictionJob> jobs, std::optional<Count> capacity,
                          TimeRange range = {});

/// Samples are oldest first. Each stands for the time until the next, but for no more than its span,
/// or without one `longest`; the rest is a gap, which lowers the coverage and adds to no figure.
Friction friction_of_samples(std::span<const NodeGroupSample> samples, Seconds longest, TimeRange range = {});

/// Adds up node groups that share no nodes. The observed time is that of the best-observed one.
Friction combined_friction(std::span<const Friction> groups);

/// `range` with each open side closed at the jobs' first or last event.
TimeRange range_of_jobs(std::span<const FrictionJob> jobs, TimeRange range = {});

}  // namespace rq
