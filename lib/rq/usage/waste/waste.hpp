// What jobs held against what they used.
#pragma once

#include <optional>

#include "rq/profile/site.hpp"
#include "rq/sizing/store.hpp"

namespace rq {

/// An attempt that has ended, with what is known of its request. Amounts are totals over its nodes.
struct EndedAttempt : PastAttempt {
  std::optional<Count> requested_cores;
  /// The cores that rq's plan gave it; empty for a job that rq did not submit.
  std::optional<Count> planned_cores;
  Count tasks = 1;
  bool whole_nodes = false;
  double hourly_charge = 0;
  /// Null if the profile does not have it.
  const Queue* queue = nullptr;
  /// A later attempt may have the size that a retry gave it, and not the one that was asked for.
  bool is_first = true;
  bool may_retry = false;
  bool learned_mem = false;
  bool learned_time = false;
  bool is_pilot = false;
  /// It stands for the idle time of a pack, which counts as a pilot too.
  bool is_pack = false;
  /// See Attempt::is_continued.
  bool is_continued = false;
  /// The job is the user's own, and so its class's history is about it.
  bool is_own = true;

  /// Where memory beyond this is paid for in cores.
  std::optional<Bytes> mem_per_core() const { return queue != nullptr ? queue->mem_per_core : std::nullopt; }
};

/// What an hour of a run costs, by resource.
struct ChargeParts {
  double cores = 0;
  double mem = 0;
  double gpus = 0;
};
ChargeParts charge_parts(const EndedAttempt& attempt);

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
  /// Of those, the ones whose cores are known.
  Count attempts_with_cores = 0;
  double core_hours = 0;
  /// In core-hours, in hours of 2^30 bytes, and in core-hours against those that the time limit allowed.
  MeasuredUse cpu;
  MeasuredUse mem;
  MeasuredUse time;
  /// In GPU-hours.
  MeasuredUse gpu;
  std::optional<Bytes> peak_gpu_mem;
  /// All that was held by attempts that failed, were killed at a limit or were interrupted.
  double failed_core_hours = 0;
  /// Those, and the idle core-hours of the other attempts.
  std::optional<double> wasted_core_hours;
  std::optional<double> memory_core_hours;
  /// The whole charge of the former attempts, and that for the idle cores, GPUs and memory of the others.
  std::optional<double> wasted_charge;
  /// What idle GPUs would cost where no rate is set for them. It only serves to rank.
  double unpriced_gpus = 0;

  void add(const EndedAttempt& attempt);
  Waste& operator+=(const Waste& other);
  std::optional<double> cost() const {
    return wasted_charge ? std::optional{*wasted_charge + unpriced_gpus} : std::nullopt;
  }
};

/// For ranking alone, a GPU that has no rate counts as so many cores.
inline constexpr double cores_worth_a_gpu = 16;

}  // namespace rq
