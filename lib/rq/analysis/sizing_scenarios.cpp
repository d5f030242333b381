#include <algorithm>
#include <cmath>
#include <cstddef>
#include <functional>
#include <span>
#include <utility>

#include "rq/analysis/sizing_model.hpp"

namespace rq::sizing {
namespace {

// A job that was killed above every measurement is taken to need this much more than it had.
constexpr double need_over_limit = 1.25;
// A job this many places back counts half as much as the newest.
constexpr double half_weight_age = 30;
// A trend is used if it leaves at most this part of the scatter.
constexpr double trend_gain = 0.9;
// The neighbourhood never has fewer jobs, and grows with this power of how little the input explains.
constexpr double fewest_neighbours = 2;
constexpr double neighbourhood_power = 4;
// Inputs that differ by this ratio or less are alike.
constexpr double least_input_distance = 0.005;
// Beyond this multiple of the largest input seen, a flat history is no longer trusted.
constexpr double trusted_reach = 2;
constexpr std::size_t fewest_inputs = 4;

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
  return Trend{high_need - bounded * high_input, bounded, std::ranges::min(by_input, {}, &Scenario::need).need};
}

bool follow_trend(std::span<Scenario> by_input, double input) {
  const auto trend = rising_trend(by_input);
  if (!trend) return false;
  const auto moved = [&](const Scenario& past) { return past.need * trend->at(input) / trend->at(*past.input); };
  const double left = mean_deviation(each(by_input, [&](const Scenario& past) { return std::log(moved(past)); }));
  if (left > trend_gain * mean_deviation(each(by_input, log_need))) return false;
  for (Scenario& past : by_input) past.need = moved(past);
  return true;
}

// From 0, when jobs with like inputs have the same need, to 1, when they differ as much as any two.
double unexplained_part(std::span<const Scenario> by_input) {
  std::vector<double> needs = each(by_input, log_need);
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

bool favour_neighbours(std::span<Scenario> by_input, double input) {
  const auto count = static_cast<double>(by_input.size());
  const double wanted = fewest_neighbours + count * std::pow(unexplained_part(by_input), neighbourhood_power);
  if (wanted >= count) return false;
  const auto distance = [&](const Scenario& past) { return std::abs(std::log((*past.input + 1) / (input + 1))); };
  std::vector<double> distances = each(by_input, distance);
  const auto edge = distances.begin() + static_cast<std::ptrdiff_t>(wanted) - 1;
  std::ranges::nth_element(distances, edge);
  const double radius = std::max(*edge, least_input_distance);
  for (Scenario& past : by_input) {
    const double far = distance(past) / radius;
    past.weight /= (1 + far * far) * (1 + far * far);
  }
  return wanted < count / 2;
}

}  // namespace

void guess_needs_of_killed(Scenarios& scenarios) {
  if (std::ranges::none_of(scenarios, &Scenario::killed)) return;
  std::vector<double> measured;
  for (const Scenario& past : scenarios) {
    if (!past.killed) measured.push_back(past.need);
  }
  std::ranges::sort(measured);
  for (Scenario& past : scenarios) {
    if (!past.killed) continue;
    // One larger measurement may be an outlier; the lower median of two or more is not.
    const auto above = std::ranges::upper_bound(measured, past.need);
    const auto larger = measured.end() - above;
    past.need = larger >= 2 ? above[(larger - 1) / 2] : past.need * need_over_limit;
  }
}

void weigh_by_age(Scenarios& scenarios) {
  auto age = static_cast<double>(scenarios.size());
  for (Scenario& past : scenarios) past.weight = half_weight_age / (half_weight_age + --age);
}

InputEffect adapt_to_input(Scenarios& scenarios, double input) {
  const auto has_input = [](const Scenario& past) { return past.input.has_value(); };
  const auto known = static_cast<std::size_t>(std::ranges::count_if(scenarios, has_input));
  if (known == 0) return {};
  InputEffect effect;
  const double largest_input = *std::ranges::max(scenarios, {}, &Scenario::input).input;
  if (known >= fewest_inputs) {
    std::erase_if(scenarios, std::not_fn(has_input));
    std::ranges::stable_sort(scenarios, {}, input_of);
  }
  const auto top_need = [&] { return median_of(each(std::span(scenarios).last(3), &Scenario::need)); };
  const double need_before = top_need();
  if (known >= fewest_inputs) {
    effect.trend = follow_trend(scenarios, input);
    effect.neighbours = favour_neighbours(scenarios, input);
  }
  // Midway, in ratio, between "input does not matter" and "need is proportional to it".
  const double least_growth = largest_input > 0 ? std::sqrt(input / (trusted_reach * largest_input)) : 0;
  if (least_growth > 1) {
    const double missing = std::max(1.0, least_growth * need_before / top_need());
    for (Scenario& past : scenarios) past.need *= missing;
    effect.extrapolated = true;
  }
  return effect;
}

}  // namespace rq::sizing
