#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <limits>

#include "rq/sizing/model.hpp"

namespace rq::sizing {
namespace {

constexpr double outlier_ratio = 1.5;
// A retry gets this multiple of the largest need seen. Retries are few, so each is also a real step.
constexpr double retry_headroom = 1.1;
constexpr double least_retry_step = 1.5;
constexpr double blind_retry_step = 2;
// At a failure_cost of 1: a kill costs this part of the job's size, on top of the waste...
constexpr double kill_penalty = 0.5;
// ...and no size is chosen that more than this part of the scenarios exceed.
constexpr double most_failures = 0.1;
// Each scenario is blurred by this part of the scatter around the chosen need, less as samples add up.
constexpr double blur_factor = 0.9;
constexpr std::array margins{0.002, 0.005, 0.01, 0.015, 0.02, 0.03, 0.05, 0.07, 0.1, 0.15, 0.2, 0.3, 0.5};

// The functions below take scenarios sorted by need, with weights that sum to 1.

// The memory that a killed job goes on to hold, plus the penalty.
double kill_cost(const Scenarios& scenarios, double size, const CostFactors& factors) {
  return retry_size(size, std::min(factors.largest_seen, scenarios.back().need)) +
         kill_penalty * factors.failure_cost * size;
}

std::size_t cheapest_scenario(const Scenarios& scenarios, const CostFactors& factors) {
  double total_time = 0;
  for (const Scenario& past : scenarios) total_time += past.weight * past.runtime;
  const double tolerated = 2 * most_failures / (1 + factors.failure_cost);
  std::size_t best = 0;
  double lowest = std::numeric_limits<double>::infinity();
  double failing = 0;
  double failing_time = 0;
  for (std::size_t at = scenarios.size(); at-- > 0 && failing <= tolerated;) {
    const Scenario& past = scenarios[at];
    const double cost = past.need * total_time + failing_time * kill_cost(scenarios, past.need, factors);
    if (cost < lowest) {
      lowest = cost;
      best = at;
    }
    failing += past.weight;
    failing_time += past.weight * past.runtime;
  }
  return best;
}

// A geometric mean of distances, so that a second cluster of needs far below does not widen it much.
double blur_around(const Scenarios& scenarios, std::size_t chosen, const CostFactors& factors) {
  double log_distance = 0;
  double weight = 0;
  double squared_weight = 0;
  for (std::size_t at = 0; at < scenarios.size(); ++at) {
    const Scenario& past = scenarios[at];
    squared_weight += past.weight * past.weight;
    if (at == chosen) continue;
    const double distance = std::min(1.0, std::abs(past.need / scenarios[chosen].need - 1));
    log_distance += past.weight * std::log(distance + factors.least_scatter);
    weight += past.weight;
  }
  return blur_factor * std::exp(log_distance / weight) * std::sqrt(squared_weight);
}

// Student's t with two degrees of freedom: heavy-tailed, as needs are, and cheap.
double chance_above(double deviations) {
  return 0.5 - deviations / (2 * std::sqrt(2 + deviations * deviations));
}

// A lone outlier, in need or in run time, is cut down to the runner-up. Gives its weight if it was in need.
double tame_outliers(Scenarios& scenarios) {
  double longest = 0;
  double runner_up = 0;
  for (const Scenario& past : scenarios) {
    runner_up = std::max(runner_up, std::min(longest, past.runtime));
    longest = std::max(longest, past.runtime);
  }
  for (Scenario& past : scenarios) past.runtime = std::min(past.runtime, runner_up);
  const Scenario& next = scenarios[scenarios.size() - 2];
  if (!is_outlier(scenarios.back().need, next.need)) return 0;
  scenarios.back().need = next.need;
  scenarios.back().ceiling = next.ceiling;
  return scenarios.back().weight;
}

// Takes back the part of the margin that only upper bounds ask for.
void hold_to_ceilings(Choice& choice, const Scenarios& scenarios) {
  double measured = 0;
  double ceiling = 0;
  for (const Scenario& past : scenarios) {
    if (past.need > choice.size) break;
    if (past.ceiling) {
      ceiling = std::max(ceiling, *past.ceiling);
    } else {
      measured = past.need * (1 + choice.margin);
    }
  }
  if (measured >= choice.size) return;
  choice.size = std::min(choice.size, std::max(measured, ceiling));
  if (ceiling > measured) choice.ceiling = ceiling;
}

}  // namespace

double retry_size(double killed_at, double usual_largest) {
  const double above_all = retry_headroom * usual_largest;
  return above_all > killed_at ? std::max(above_all, least_retry_step * killed_at)
                               : blind_retry_step * killed_at;
}

bool is_outlier(double largest, double next) { return largest > outlier_ratio * next; }

Choice cheapest_size(Scenarios scenarios, const CostFactors& factors) {
  std::ranges::sort(scenarios, {}, &Scenario::need);
  double total_weight = 0;
  for (const Scenario& past : scenarios) total_weight += past.weight;
  for (Scenario& past : scenarios) past.weight /= total_weight;
  const double outlier_weight = tame_outliers(scenarios);
  const std::size_t chosen = cheapest_scenario(scenarios, factors);
  const double blur = blur_around(scenarios, chosen, factors);

  Choice best;
  double lowest = std::numeric_limits<double>::infinity();
  for (const double margin : margins) {
    const double size = scenarios[chosen].need * (1 + margin);
    const double per_kill = kill_cost(scenarios, size, factors);
    double cost = 0;
    double failure_rate = outlier_weight;
    for (const Scenario& past : scenarios) {
      const double chance = chance_above((size - past.need) / (past.need * blur));
      cost += past.weight * past.runtime * (size + chance * per_kill);
      failure_rate += past.weight * chance;
    }
    if (cost >= lowest) continue;
    lowest = cost;
    best = {size, margin, std::min(failure_rate, 1.0), outlier_weight > 0};
  }
  hold_to_ceilings(best, scenarios);
  return best;
}

}  // namespace rq::sizing
