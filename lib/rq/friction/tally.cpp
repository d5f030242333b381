#include "rq/friction/tally.hpp"

#include <algorithm>
#include <optional>

namespace rq {
namespace {

Contention contention_over(const NodeGroupSample& state, double hours) {
  const auto integral = [&](Count level) { return static_cast<double>(level) * hours; };
  const bool overlap = state.my_cores > 0 && state.others_waiting > 0;
  // A sample's figures can come from different moments, and disagree.
  const Count busy = std::max(state.busy_cores, state.my_cores);
  const double my_part = overlap ? static_cast<double>(state.my_cores) / static_cast<double>(busy) : 0;
  return {.observed_hours = hours,
          .my_core_hours = integral(state.my_cores),
          .all_core_hours = integral(busy),
          .my_wait_hours = integral(state.my_waiting),
          .others_wait_hours = integral(state.others_waiting),
          .share_hours = integral(state.others_waiting) * my_part,
          .overlap_hours = overlap ? hours : 0,
          .my_overlap_core_hours = overlap ? integral(state.my_cores) : 0};
}

std::optional<Count> idle_while_held_back(const NodeGroupSample& state) {
  if (!state.my_held_back_cores || *state.my_held_back_cores == 0) return state.my_held_back_cores;
  if (!state.capacity) return std::nullopt;
  return std::min(*state.my_held_back_cores, std::max<Count>(0, *state.capacity - state.busy_cores));
}

void integrate_if_known(std::optional<double>& sum, std::optional<Count> level, double hours) {
  if (sum && level) {
    *sum += static_cast<double>(*level) * hours;
  } else {
    sum.reset();
  }
}

}  // namespace

FrictionTally::FrictionTally(TimeRange range)
    : friction_{
          .range = range, .capacity_core_hours = 0, .blocked_hours = 0, .idle_held_back_core_hours = 0} {}

void FrictionTally::add(const NodeGroupSample& state, Instant until) {
  Instant since = std::max(state.time, friction_.range.since);
  until = std::min(until, friction_.range.until);
  if (since >= until) return;
  const double hours = to_hours(until - since);
  integrate_if_known(friction_.capacity_core_hours, state.capacity, hours);
  integrate_if_known(friction_.blocked_hours, state.others_blocked, hours);
  integrate_if_known(friction_.idle_held_back_core_hours, idle_while_held_back(state), hours);
  while (since < until) {
    if (since >= hour_end_) enter_hour(since);
    const Instant stop = std::min(until, hour_end_);
    friction_.week[hour_] += contention_over(state, to_hours(stop - since));
    since = stop;
  }
}

// The time zone is consulted once an hour, however many events there are.
void FrictionTally::enter_hour(Instant instant) {
  const Seconds wall_clock = time_of_week(instant);
  hour_ = static_cast<std::size_t>(wall_clock / 1h) % hours_in_week;
  hour_end_ = instant + (1h - wall_clock % 1h);
}

Friction FrictionTally::result() const {
  Friction friction = friction_;
  for (const Contention& hour : friction.week) friction.total += hour;
  return friction.total.observed_hours > 0 ? friction : Friction{.range = friction.range};
}

}  // namespace rq
