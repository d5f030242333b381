// What jobs held against what they used, and what to ask for next time.
#pragma once

#include <optional>
#include <string>

#include "rq/model/run.hpp"

namespace rq {

/// An attempt that has ended, with what is known of its request. Amounts are totals over its nodes.
struct EndedAttempt {
  Run run;
  std::optional<Seconds> time_limit;
  std::optional<Count> requested_cores;
  /// The cores that rq's plan gave it; empty for a job that rq did not submit.
  std::optional<Count> planned_cores;
  Count tasks = 1;
  bool whole_nodes = false;
  /// Of its queue, where memory beyond that is paid for in cores.
  std::optional<Bytes> mem_per_core;
};

/// The cores that it got beyond its request, only for their memory. Unknown if it got more for no known
/// reason, since hardware threads and whole nodes look the same in accounting.
std::optional<Count> cores_for_memory(const EndedAttempt& attempt);

/// A resource's hours, over the attempts in which its use was measured.
class MeasuredUse {
 public:
  /// Use beyond what was held counts as all of it, so that one job cannot hide another's waste.
  void add(double held, double used);
  MeasuredUse& operator+=(const MeasuredUse& other);

  std::optional<double> efficiency() const;
  std::optional<double> unused() const;

 private:
  std::optional<double> held_;
  double used_ = 0;
};

/// The sums over the attempts of one job or of many. A figure is unknown until an attempt has measured it.
struct Waste {
  Count attempts = 0;
  double core_hours = 0;
  /// In core-hours, in hours of 2^30 bytes, and in core-hours against those that the time limit allowed.
  MeasuredUse cpu;
  MeasuredUse mem;
  MeasuredUse time;
  /// All that was held by attempts that failed, were killed at a limit or were interrupted.
  double failed_core_hours = 0;
  /// Those, and the idle core-hours of the other attempts.
  std::optional<double> wasted_core_hours;
  std::optional<double> memory_core_hours;

  void add(const EndedAttempt& attempt);
  Waste& operator+=(const Waste& other);
};

/// What the attempts of one job, or of like jobs, say about their request.
class WasteDiagnosis {
 public:
  void add(const EndedAttempt& attempt);
  /// In words, with the flags to use: "kept 1.0 of 8 cores busy: --cores 1".
  std::string fix() const;

 private:
  /// The largest request and need, and the attempts that were killed at a limit.
  template <typename Amount>
  struct Extremes {
    Amount granted{};
    Amount needed{};
    Amount killed_at{};
    Count kills = 0;
  };

  void add_completed(const EndedAttempt& attempt);
  std::string how_many(Count count) const;
  std::string failure_fix() const;
  std::string cores_fix() const;
  std::string mem_fix() const;
  std::string time_fix() const;

  Count attempts_ = 0;
  Count failed_ = 0;
  Count interrupted_ = 0;
  Count cancelled_ = 0;
  std::optional<int> exit_code_;
  /// Only a run that completed shows what the job needs.
  Waste completed_;
  Extremes<Bytes> mem_;
  Extremes<Seconds> time_;
  Count cores_ = 0;
  Count memory_cores_ = 0;
  double busy_cores_ = 0;
  bool parallel_ = false;
  bool whole_nodes_ = false;
  std::optional<Bytes> mem_per_core_;
};

}  // namespace rq
