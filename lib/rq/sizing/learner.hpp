// Learns what one class of jobs needs. rq-sizing(7) gives the method and its measured results.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <span>
#include <string>

#include "rq/base/bytes.hpp"
#include "rq/base/duration.hpp"
#include "rq/base/number.hpp"
#include "rq/profile/profile.hpp"
#include "rq/sizing/workload.hpp"

namespace rq {

/// An answer depends on this many latest samples of a class and no older ones, so a learner that is rebuilt
/// from that many ledger rows agrees exactly with one that saw them all.
inline constexpr std::size_t sizing_window = 256;
/// With fewer measurements there is no recommendation. Kills do not count towards it.
inline constexpr Count min_sizing_samples = 5;

/// Whether a job that succeeded used about all the memory that it had. Such a peak may be page cache, which
/// fills any limit, so it only shows that the job needs no more. A peak well over the limit is a
/// measurement, from a site that does not enforce limits.
bool peaked_at_limit(Bytes peak, Bytes limit);

/// One attempt. Leave out those that were cancelled, or failed for another reason, or were not measured.
template <typename Amount>
struct SizingSample {
  std::optional<Bytes> input;
  /// Peak memory or elapsed time; when `killed`, the limit that it ran into.
  Amount value{};
  /// Long jobs weigh more in sizing memory. Not used in sizing time.
  std::chrono::duration<double> runtime{};
  /// Killed at its limit for this resource: it needed more than `value`, by an unknown amount.
  bool killed = false;
  /// The memory that a job which was not killed had been given. Not used in sizing time.
  std::optional<Amount> limit;
  /// Of a kill: a later attempt of the same job measured the need, so it is counted and needs no guess.
  bool measured_later = false;
};

template <typename Amount>
struct Recommendation {
  /// Whole MiB or whole minutes. Nothing while there are too few samples.
  std::optional<Amount> amount;
  /// The measurements and the kills that it rests on.
  Count samples = 0;
  Count kills = 0;
  /// In words: "jobs of similar input size, plus 2%", or "too few samples (3 of 5)".
  std::string rule;
  /// The estimated chance, from 0 to 1, that a job needs more than `amount`.
  double failure_rate = 0;
  /// How many of `samples` peaked at their limit.
  Count at_limit = 0;
  /// Set if `amount` rests on those: a limit at which jobs succeeded, and no less than `amount`.
  std::optional<Amount> ceiling;
};

/// Use one for each class and resource, as MemoryLearner or TimeLearner.
template <typename Amount>
class Learner {
 public:
  explicit Learner(SizingSettings settings = {}) : settings_(settings) {}

  /// Oldest first. A value that is not positive is no measurement, and is ignored.
  void add(const SizingSample<Amount>& sample);
  /// For memory: the penalty for a kill is in proportion to this job. Without one, it is the class's own.
  void set_typical_job(std::optional<MemoryTime> job) { typical_job_ = job; }
  /// Without an input size, it is for a job like any of those seen.
  Recommendation<Amount> recommend(std::optional<Bytes> input = std::nullopt) const;
  /// The largest measurement, short of a lone outlier, or zero: what to give size_after_kill().
  Amount usual_largest() const;

 private:
  SizingSettings settings_;
  std::optional<MemoryTime> typical_job_;
  std::deque<SizingSample<Amount>> samples_;
};

using MemoryLearner = Learner<Bytes>;
using TimeLearner = Learner<Seconds>;
extern template class Learner<Bytes>;
extern template class Learner<Seconds>;

/// The least that a retry gets: a tenth over `usual_largest`, and at least half as much again as the job had.
/// A job that already had that tenth gets twice as much. Whole MiB or whole minutes.
Bytes size_after_kill(Bytes killed_at, Bytes usual_largest);
Seconds size_after_kill(Seconds killed_at, Seconds usual_largest);

/// One completed job, with both figures per node.
struct CoreSample {
  std::chrono::duration<double> cpu_time{};
  Seconds elapsed{};
  Count cores = 0;
};

/// The cores that nine jobs in ten kept busy, with headroom; never more than they were granted, since use
/// cannot show that more would help. Samples are oldest first. Too few cores kill nothing, so
/// `failure_rate` is 0.
Recommendation<Count> recommend_cores(std::span<const CoreSample> samples);

}  // namespace rq
