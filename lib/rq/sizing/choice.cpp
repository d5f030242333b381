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
// However small the user's other jobs are, the typical one counts as this part of one of the class.
constexpr double least_typical_job = 0.1;
constexpr std::array margins{0.002, 0.005, 0.01, 0.015, 0.02, 0.03, 0.05, 0.07, 0.1,
                             0.15,  0.2,   0.3,  0.5,   1.0,  2.0,  4.0,  7.0,  15.0};
// A wider margin needs the evidence that someone once thought the class might use that much.
constexpr double widest_free_margin = 0.5;

// The functions below take scenarios sorted by need, with weights that sum to 1.

// The chance of a kill, and the same with each scenario counted by its run time.
struct Risk {
  double chance = 0;
  double runtime = 0;

  void add(double more_chance, double its_runtime) {
    chance += more_chance;
    runtime += more_chance * its_runtime;
  }
};

// What a size is expected to cost: holding it, holding the retry's after a kill, and the penalty. The
// penalty does not depend on the size, so a job that is cheap beside the user's others gets more room.
class ExpectedCost {
 public:
  ExpectedCost(const Scenarios& scenarios, const CostFactors& factors)
      : largest_(std::min(factors.largest_seen, scenarios.back().need)) {
    double own_job = 0;
    for (const Scenario& past : scenarios) {
      runtime_ += past.weight * past.runtime;
      own_job += past.weight * past.runtime * past.need;
    }
    penalty_ =
        factors.kill_penalty * std::max(factors.typical_job.value_or(own_job), least_typical_job * own_job);
  }

  double of(double size, const Risk& risk) const {
    return size * runtime_ + risk.runtime * retry_size(size, largest_) + risk.chance * penalty_;
  }
  double mean_runtime() const { return runtime_; }

 private:
  double largest_;
  double runtime_ = 0;
  double penalty_ = 0;
};

std::size_t cheapest_scenario(const Scenarios& scenarios, const ExpectedCost& expected,
                              double most_failures) {
  std::size_t best = 0;
  double lowest = std::numeric_limits<double>::infinity();
  Risk risk;
  for (std::size_t at = scenarios.size(); at-- > 0 && risk.chance <= most_failures;) {
    const Scenario& past = scenarios[at];
    if (const double cost = expected.of(past.need, risk); cost < lowest) {
      lowest = cost;
      best = at;
    }
    risk.add(past.weight, past.runtime);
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
  return factors.blur * std::exp(log_distance / weight) * std::sqrt(squared_weight);
}

// Student's t with two degrees of freedom: heavy-tailed, as needs are, and cheap.
double chance_above(double deviations) {
  return 0.5 - deviations / (2 * std::sqrt(2 + deviations * deviations));
}

// A lone outlier, in need or in run time, is cut down to the runner-up.
// Returns an outlier in need as it was before.
std::optional<Scenario> tame_outliers(Scenarios& scenarios) {
  double longest = 0;
  double runner_up = 0;
  for (const Scenario& past : scenarios) {
    runner_up = std::max(runner_up, std::min(longest, past.runtime));
    longest = std::max(longest, past.runtime);
  }
  for (Scenario& past : scenarios) past.runtime = std::min(past.runtime, runner_up);
  const Scenario& next = scenarios[scenarios.size() - 2];
  if (!is_outlier(scenarios.back().need, next.need)) return std::nullopt;
  const Scenario outlier = scenarios.back();
  scenarios.back().need = next.need;
  scenarios.back().ceiling = next.ceiling;
  return outlier;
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
  const std::optional<Scenario> outlier = tame_outliers(scenarios);
  const ExpectedCost expected(scenarios, factors);
  const std::size_t chosen = cheapest_scenario(scenarios, expected, factors.most_failures);
  const double blur = blur_around(scenarios, chosen, factors);
  const double surprise = factors.surprise / static_cast<double>(scenarios.size());

  Choice best;
  double lowest = std::numeric_limits<double>::infinity();
  for (const double margin : margins) {
    const double size = scenarios[chosen].need * (1 + margin);
    if (margin > widest_free_margin && size > factors.largest_limit) break;
    Risk risk;
    for (const Scenario& past : scenarios)
      risk.add(past.weight * chance_above((size - past.need) / (past.need * blur)), past.runtime);
    // Nothing says how large a surprise is, so twice the size is taken to halve its chance.
    risk.add(surprise / (1 + margin), expected.mean_runtime());
    // An outlier is covered only where the penalty alone pays for that.
    const bool outlier_ignored = outlier && outlier->need > size;
    if (outlier_ignored) risk.chance += outlier->weight;
    if (const double cost = expected.of(size, risk); cost < lowest) {
      lowest = cost;
      best = {size, margin, std::min(risk.chance, 1.0), outlier_ignored};
    }
  }
  hold_to_ceilings(best, scenarios);
  return best;
}

}  // namespace rq::sizing
