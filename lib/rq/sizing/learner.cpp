#include "rq/sizing/learner.hpp"

#include <algorithm>
#include <cmath>
#include <type_traits>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "rq/sizing/model.hpp"

namespace rq {
namespace {

// The kernel frees page cache in batches and the scheduler samples, so a full job may read a little off.
constexpr double at_limit_tolerance = 0.02;
constexpr double largest_failure_cost = 1e6;
// An average hides a job's serial phases, so cores are only cut to where they would be this busy.
constexpr double core_target_load = 0.85;

// These were fitted to traces, as rq-sizing(7) describes.
sizing::CostFactors factors_for_memory(double failure_cost) {
  return {.kill_penalty = 0.2 * failure_cost * std::sqrt(failure_cost),
          .most_failures = 0.2,
          .blur = 0.6,
          .least_scatter = 0.001,
          .surprise = 0.15};
}

// Run times vary with the node and its load. Spare time is not charged, while a time-out loses a whole run.
sizing::CostFactors factors_for_time(double failure_cost) {
  return {.kill_penalty = 10 * failure_cost,
          .most_failures = 0.2 / (1 + 20 * failure_cost),
          .blur = 0.9,
          .least_scatter = 0.1};
}

template <typename Amount>
Amount whole_steps(double size) {
  constexpr auto limits = [] {
    if constexpr (std::is_same_v<Amount, Bytes>) {
      return std::pair{MiB.count(), max_bytes.count()};
    } else {
      return std::pair<std::int64_t, std::int64_t>{Seconds{1min}.count(), max_duration.count()};
    }
  }();
  const auto [step, most] = limits;
  const double bounded = std::clamp(size, 1.0, static_cast<double>(most));
  return Amount{round_up(bounded / static_cast<double>(step)) * step};
}

template <typename Amount>
Amount next_size(Amount killed_at, Amount usual_largest) {
  return whole_steps<Amount>(
      sizing::retry_size(static_cast<double>(killed_at.count()), static_cast<double>(usual_largest.count())));
}

bool is_upper_bound(const SizingSample<Bytes>& sample) {
  return !sample.killed && sample.limit && peaked_at_limit(sample.value, *sample.limit);
}

bool is_upper_bound(const SizingSample<Seconds>& /*sample*/) { return false; }

std::string too_few_samples(Count samples) {
  return fmt::format("too few samples ({} of {})", samples, min_sizing_samples);
}

std::string rule_in_words(const sizing::InputEffect& effect, const sizing::Choice& choice, Count kills,
                          Count at_limit) {
  std::string rule = effect.neighbours ? "jobs of similar input size" : "recent jobs";
  if (effect.extrapolated) {
    rule += ", extrapolated to an unusually large input";
  } else if (effect.trend) {
    rule += ", scaled by input size";
  }
  if (choice.ceiling) {
    rule += fmt::format("; {} peaked at the limit, which is an upper bound and no reason to grow", at_limit);
  } else {
    rule += fmt::format(", plus {:.4g}%", choice.margin * 100);
  }
  if (choice.outlier_ignored) rule += "; 1 outlier set aside";
  if (kills > 0) rule += fmt::format("; allows for {}", counted(kills, "kill"));
  return rule;
}

double as_number(Bytes input) { return static_cast<double>(std::max(input, Bytes{}).count()); }

template <typename Amount>
sizing::Scenario scenario_of(const SizingSample<Amount>& sample) {
  sizing::Scenario past{.input = sample.input ? std::optional{as_number(*sample.input)} : std::nullopt,
                        .need = static_cast<double>(sample.value.count()),
                        .killed = sample.killed};
  if constexpr (std::is_same_v<Amount, Bytes>) past.runtime = std::clamp(sample.runtime.count(), 1.0, 1e10);
  if (is_upper_bound(sample)) {
    past.ceiling = static_cast<double>(sample.limit->count());
    past.need = std::min(past.need, *past.ceiling);
  }
  return past;
}

}  // namespace

bool peaked_at_limit(Bytes peak, Bytes limit) {
  return limit > Bytes{} && std::abs(as_number(peak) / as_number(limit) - 1) <= at_limit_tolerance;
}

template <typename Amount>
void Learner<Amount>::add(const SizingSample<Amount>& sample) {
  if (sample.value <= Amount{}) return;
  if (samples_.size() == sizing_window) samples_.pop_front();
  samples_.push_back(sample);
}

template <typename Amount>
Recommendation<Amount> Learner<Amount>::recommend(std::optional<Bytes> input) const {
  constexpr bool is_memory = std::is_same_v<Amount, Bytes>;
  const Count kills = std::ranges::count_if(samples_, &SizingSample<Amount>::killed);
  const Count measured = std::ssize(samples_) - kills;
  const Count at_limit = std::ranges::count_if(samples_, [](const auto& one) { return is_upper_bound(one); });
  if (measured < min_sizing_samples)
    return {.samples = measured, .kills = kills, .rule = too_few_samples(measured), .at_limit = at_limit};

  const double failure_cost = std::clamp(settings_.failure_cost, 0.0, largest_failure_cost);
  sizing::CostFactors factors = is_memory ? factors_for_memory(failure_cost) : factors_for_time(failure_cost);
  factors.largest_seen = static_cast<double>(usual_largest().count());
  if (typical_job_) factors.typical_job = typical_job_->byte_seconds;
  sizing::Scenarios scenarios;
  scenarios.reserve(samples_.size());
  for (const auto& sample : samples_) {
    if (!sample.measured_later) scenarios.push_back(scenario_of(sample));
    if (sample.limit)
      factors.largest_limit = std::max(factors.largest_limit, static_cast<double>(sample.limit->count()));
  }
  sizing::guess_needs_of_killed(scenarios);
  const auto latest = samples_.end() - std::min(std::ssize(samples_), sizing::burst_attempts);
  sizing::weigh_by_age(
      scenarios,
      std::ranges::count_if(latest, samples_.end(), &SizingSample<Amount>::killed) >= sizing::burst_kills);
  const auto effect = input ? sizing::adapt_to_input(scenarios, as_number(*input)) : sizing::InputEffect{};
  const sizing::Choice choice = sizing::cheapest_size(std::move(scenarios), factors);
  // However alike a few run times are, they cannot show that time-outs are rare.
  const double least_rate = is_memory ? 0 : 0.5 / static_cast<double>(measured + 1);
  const double failure_rate = std::max(choice.failure_rate, least_rate);
  return {whole_steps<Amount>(choice.size),
          measured,
          kills,
          rule_in_words(effect, choice, kills, at_limit),
          failure_rate,
          at_limit,
          choice.ceiling ? std::optional{whole_steps<Amount>(*choice.ceiling)} : std::nullopt};
}

template <typename Amount>
Amount Learner<Amount>::usual_largest() const {
  Amount largest{};
  Amount next{};
  for (const auto& sample : samples_) {
    if (sample.killed) continue;
    next = std::max(next, std::min(largest, sample.value));
    largest = std::max(largest, sample.value);
  }
  const bool lone = next > Amount{} && sizing::is_outlier(static_cast<double>(largest.count()),
                                                          static_cast<double>(next.count()));
  return lone ? next : largest;
}

template class Learner<Bytes>;
template class Learner<Seconds>;

Bytes size_after_kill(Bytes killed_at, Bytes usual_largest) { return next_size(killed_at, usual_largest); }
Seconds size_after_kill(Seconds killed_at, Seconds usual_largest) {
  return next_size(killed_at, usual_largest);
}

Recommendation<Count> recommend_cores(std::span<const CoreSample> samples) {
  std::vector<Count> needs;
  for (const CoreSample& sample : samples.last(std::min(samples.size(), sizing_window))) {
    if (sample.elapsed <= 0s || sample.cores <= 0 || sample.cpu_time.count() < 0) continue;
    const double busy = sample.cpu_time / sample.elapsed;
    const double wanted = std::max(1.0, std::round(busy / core_target_load));
    needs.push_back(static_cast<Count>(std::min(wanted, static_cast<double>(sample.cores))));
  }
  const Count count = std::ssize(needs);
  if (count < min_sizing_samples) return {.samples = count, .rule = too_few_samples(count)};
  std::ranges::sort(needs);
  // Never the very largest, which may be an outlier.
  const Count rank = std::min(ceil_div(count * 9, 10), count - 1);
  return {.amount = needs[rank - 1], .samples = count, .rule = "the cores that 9 jobs in 10 kept busy"};
}

}  // namespace rq
