#include <algorithm>
#include <cmath>
#include <cstddef>
#include <functional>
#include <span>
#include <utility>

#include "rq/sizing/model.hpp"

namespace rq::sizing {
namespace {

// A job that was killed above every measurement is taken to need this much more than it had.
constexpr double need_over_limit = 1.25;
// Neighbourhoods in age are this much wider than in input size, since they lie to one side.
constexpr double age_reach = 8;
// A trend is used if it leaves at most this part of the scatter.
constexpr double trend_gain = 0.7;
// The neighbourhood never has fewer jobs, and grows with this power of the unexplained part.
constexpr double fewest_neighbours = 2;
constexpr double neighbourhood_power = 6;
// Inputs that differ by this part or less are alike.
constexpr double least_input_distance = 0.02;
// Beyond this multiple of the largest input seen, a flat history is no longer trusted.
constexpr double trusted_reach = 2;
constexpr std::ptrdiff_t fewest_inputs = 4;

double median_of(std::vector<double> values) {
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  if (values.size() % 2 == 1) return *middle;
  return (*middle + *std::max_element(values.begin(), middle)) / 2;
}

template <typename Value>
std::vector<double> each(std::span<const Scenario> scenarios, Value value) {
  std::vector<double> values(scenarios.size());
  std::ranges::transform(scenarios, values.begin(), value);
  return values;
}

double input_of(const Scenario& scenario) { return *scenario.input; }
double log_need(const Scenario& scenario) { return std::log(scenario.need); }

double mean_deviation(const std::vector<double>& values) {
  const double centre = median_of(values);
  double sum = 0;
  for (const double value : values) sum += std::abs(value - centre);
  return sum / static_cast<double>(values.size());
}

struct Trend {
  double intercept = 0;
  double slope = 0;
  double least = 0;

  double at(double input) const { return std::max(least, intercept + slope * input); }
};

// The line through the medians of the outer thirds, which one outlier cannot tilt.
std::optional<Trend> rising_trend(std::span<const Scenario> by_input) {
  const std::size_t third = std::max<std::size_t>(3, by_input.size() / 3);
  const auto centre = [](std::span<const Scenario> part) {
    return std::pair{median_of(each(part, input_of)), median_of(each(part, &Scenario::need))};
  };
  const auto [low_input, low_need] = centre(by_input.first(third));
  const auto [high_input, high_need] = centre(by_input.last(third));
  if (high_input <= low_input * (1 + least_input_distance) || high_need <= low_need) return std::nullopt;
  const double slope = (high_need - low_need) / (high_input - low_input);
  // Needs grow at most in proportion: a steeper line is a step, which neighbours describe better.
  const double bounded = std::min(slope, high_need / high_input);
  return Trend{high_need - bounded * high_input, bounded,
               std::ranges::min(by_input, {}, &Scenario::need).need};
}

bool follow_trend(std::span<Scenario> by_input, double input) {
  const auto trend = rising_trend(by_input);
  if (!trend) return false;
  const auto moved = [&](const Scenario& past) {
    return past.need * trend->at(input) / trend->at(*past.input);
  };
  const double left =
      mean_deviation(each(by_input, [&](const Scenario& past) { return std::log(moved(past)); }));
  if (left > trend_gain * mean_deviation(each(by_input, log_need))) return false;
  // Peaks at the limit echo the sizes that were given, so only an input beyond all of theirs lifts a ceiling.
  const double most_lift = std::max(1.0, trend->at(input) / trend->at(input_of(by_input.back())));
  for (Scenario& past : by_input) {
    const double need = moved(past);
    if (past.ceiling) *past.ceiling *= std::min(need / past.need, most_lift);
    past.need = need;
  }
  return true;
}

// From 0, when adjacent jobs have the same need, to 1, when they differ as much as any two.
double unexplained_part(std::span<const Scenario> ordered) {
  std::vector<double> needs = each(ordered, log_need);
  const auto count = static_cast<double>(needs.size());
  double adjacent = 0;
  for (std::size_t at = 1; at < needs.size(); ++at) adjacent += std::abs(needs[at] - needs[at - 1]);
  std::ranges::sort(needs);
  double all_pairs = 0;
  for (std::size_t at = 1; at < needs.size(); ++at) {
    all_pairs += (needs[at] - needs[at - 1]) * static_cast<double>(at * (needs.size() - at));
  }
  return all_pairs > 0 ? std::min(1.0, adjacent * count / (2 * all_pairs)) : 1;
}

// The better this order explains the needs, the fewer jobs along it are worth listening to.
double neighbourhood(std::span<const Scenario> ordered) {
  return static_cast<double>(ordered.size()) * std::pow(unexplained_part(ordered), neighbourhood_power);
}

double likeness(double distance, double radius) {
  const double spread = 1 + (distance / radius) * (distance / radius);
  return 1 / (spread * spread);
}

bool favour_neighbours(std::span<Scenario> by_input, double input) {
  const auto count = static_cast<double>(by_input.size());
  const double wanted = fewest_neighbours + neighbourhood(by_input);
  if (wanted >= count) return false;
  const auto distance = [&](const Scenario& past) {
    return std::abs(std::log((*past.input + 1) / (input + 1)));
  };
  std::vector<double> distances = each(by_input, distance);
  const auto edge = distances.begin() + static_cast<std::ptrdiff_t>(wanted) - 1;
  std::ranges::nth_element(distances, edge);
  const double radius = std::max(*edge, least_input_distance);
  for (Scenario& past : by_input) past.weight *= likeness(distance(past), radius);
  return wanted < count / 2;
}

double need_at_top(std::span<const Scenario> by_input) {
  return median_of(each(by_input.last(3), &Scenario::need));
}

// For an input out of reach of the others, the least need to expect; else 0. It grows with the square root:
// midway, in ratio, between "input does not matter" and "need is proportional to it".
double least_need_out_of_reach(std::span<const Scenario> by_input, double input) {
  const Scenario& last = by_input.back();
  const double reach = trusted_reach * last.input.value_or(0);
  const double reach_of_rest = trusted_reach * by_input[by_input.size() - 2].input.value_or(0);
  if (reach <= 0) return 0;
  // One job far beyond the rest is all that is known out there, and must not pass for an outlier.
  if (reach_of_rest > 0 && std::min(input, *last.input) > reach_of_rest) {
    return last.need * std::sqrt(input / std::clamp(input, *last.input, reach));
  }
  return input > reach ? need_at_top(by_input) * std::sqrt(input / reach) : 0;
}

}  // namespace

void guess_needs_of_killed(Scenarios& scenarios) {
  if (std::ranges::none_of(scenarios, &Scenario::killed)) return;
  Scenarios measured = scenarios;
  std::erase_if(measured, std::mem_fn(&Scenario::killed));
  std::ranges::sort(measured, {}, &Scenario::need);
  for (Scenario& past : scenarios) {
    if (!past.killed) continue;
    // One larger measurement may be an outlier; the lower median of two or more is not.
    const auto above = std::ranges::upper_bound(measured, past.need, {}, &Scenario::need);
    const auto larger = measured.end() - above;
    if (larger < 2) {
      past.need *= need_over_limit;
      continue;
    }
    const Scenario& median = above[(larger - 1) / 2];
    past.need = median.need;
    past.ceiling = median.ceiling;
  }
}

void weigh_by_age(Scenarios& scenarios, bool class_has_changed) {
  double radius = fewest_neighbours + age_reach * neighbourhood(scenarios);
  if (class_has_changed) radius = std::min<double>(radius, burst_attempts);
  auto age = static_cast<double>(scenarios.size());
  for (Scenario& past : scenarios) past.weight = likeness(--age, radius);
}

InputEffect adapt_to_input(Scenarios& scenarios, double input) {
  const auto has_input = [](const Scenario& past) { return past.input.has_value(); };
  const bool enough = std::ranges::count_if(scenarios, has_input) >= fewest_inputs;
  if (enough) std::erase_if(scenarios, std::not_fn(has_input));
  std::ranges::stable_sort(scenarios, {}, &Scenario::input);
  const double least_need = least_need_out_of_reach(scenarios, input);
  InputEffect effect{.extrapolated = least_need > 0};
  if (enough) {
    effect.trend = follow_trend(scenarios, input);
    effect.neighbours = favour_neighbours(scenarios, input);
  }
  if (const double growth = least_need / need_at_top(scenarios); growth > 1) {
    for (Scenario& past : scenarios) {
      past.need *= growth;
      if (past.ceiling) *past.ceiling *= growth;
    }
  }
  return effect;
}

}  // namespace rq::sizing
