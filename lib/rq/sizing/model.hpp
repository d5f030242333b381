// The arithmetic behind Learner, in plain numbers. Each past job becomes a scenario for the next one: its
// need, moved along the trend with input size, and weighted by age and by likeness of input. The answer is
// the size with the lowest expected cost over those scenarios.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

namespace rq::sizing {

/// The one rule for a retry, for real jobs, the replay and the expected cost alike.
double retry_size(double killed_at, double usual_largest);

struct Scenario {
  std::optional<double> input;
  double need = 0;
  double runtime = 1;
  bool killed = false;
  double weight = 1;
  /// The limit of a job that succeeded at it. Its need is then only an upper bound,
  /// and a margin must not take it past this limit.
  std::optional<double> ceiling;
};

using Scenarios = std::vector<Scenario>;

/// How the input size shaped the scenarios.
struct InputEffect {
  bool trend = false;
  bool neighbours = false;
  bool extrapolated = false;
};

/// Replaces the limit of each killed job by a guess at its need.
void guess_needs_of_killed(Scenarios& scenarios);
/// So many kills among so many latest attempts mean that the class has changed, and older jobs say little.
inline constexpr std::ptrdiff_t burst_kills = 3;
inline constexpr std::ptrdiff_t burst_attempts = 10;
/// Takes scenarios oldest first.
void weigh_by_age(Scenarios& scenarios, bool class_has_changed);
/// Makes them scenarios for a job with this input. May reorder them.
InputEffect adapt_to_input(Scenarios& scenarios, double input);

struct CostFactors {
  /// What a kill costs on top of the waste, in typical jobs.
  double kill_penalty = 0;
  /// No size is chosen that more than this part of the scenarios exceed.
  double most_failures = 0;
  /// Each scenario is blurred by this part of the scatter around the chosen need, less as samples add up.
  double blur = 0;
  /// The least relative scatter to expect, however alike the samples are.
  double least_scatter = 0;
  /// Over the number of samples, the chance that the next job is unlike them all.
  double surprise = 0;

  /// Need times run time. Without it, the class itself is taken as typical.
  std::optional<double> typical_job;
  /// What a retry would be sized from.
  double largest_seen = 0;
  /// The most that a job of the class was given. A wide margin stays within it.
  double largest_limit = 0;
};

struct Choice {
  double size = 0;
  /// The part of `size` that is headroom, relative to the rest.
  double margin = 0;
  double failure_rate = 0;
  bool outlier_ignored = false;
  /// Set if `size` rests on a scenario with a ceiling.
  std::optional<double> ceiling;
};

/// Whether the largest value is too far above the next to say anything about other jobs.
bool is_outlier(double largest, double next);

/// Needs at least three scenarios, all with positive needs.
Choice cheapest_size(Scenarios scenarios, const CostFactors& factors);

}  // namespace rq::sizing
