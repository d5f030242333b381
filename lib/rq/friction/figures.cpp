#include "rq/friction/figures.hpp"

#include <algorithm>

#include "rq/friction/tally.hpp"

namespace rq {
namespace {

std::optional<double> ratio_if_any(double part, double whole) {
  return whole > 0 ? std::optional{part / whole} : std::nullopt;
}

std::optional<double> sum_if_known(std::optional<double> left, std::optional<double> right) {
  return left && right ? std::optional{*left + *right} : std::nullopt;
}

// Node groups run side by side, so their spans of time do not add up.
void add_alongside(Contention& sum, const Contention& group) {
  const Contention before = sum;
  sum += group;
  sum.observed_hours = std::max(before.observed_hours, group.observed_hours);
  sum.overlap_hours = std::max(before.overlap_hours, group.overlap_hours);
}

TimeRange closed_at(TimeRange range, Instant first, Instant last) {
  const Instant since = range.since <= distant_past ? std::max(first, distant_past) : range.since;
  const Instant until = range.until >= distant_future ? std::min(last, distant_future) : range.until;
  if (since < until) return {since, until};
  const Instant only = range.until < distant_future ? range.until : range.since;
  return {only, only};
}

}  // namespace

Contention& Contention::operator+=(const Contention& other) {
  observed_hours += other.observed_hours;
  my_core_hours += other.my_core_hours;
  all_core_hours += other.all_core_hours;
  my_wait_hours += other.my_wait_hours;
  others_wait_hours += other.others_wait_hours;
  share_hours += other.share_hours;
  overlap_hours += other.overlap_hours;
  my_overlap_core_hours += other.my_overlap_core_hours;
  return *this;
}

std::optional<double> Contention::mean_others_waiting() const {
  return ratio_if_any(others_wait_hours, observed_hours);
}

std::optional<double> Contention::my_share_of_busy() const {
  return ratio_if_any(my_core_hours, all_core_hours);
}

std::optional<double> Contention::my_share_of_queued() const {
  return ratio_if_any(my_wait_hours, my_wait_hours + others_wait_hours);
}

std::optional<double> Friction::utilisation() const {
  return ratio_if_any(total.all_core_hours, capacity_core_hours.value_or(0));
}

double Friction::coverage() const {
  return std::min(1.0, ratio_if_any(total.observed_hours, to_hours(range.until - range.since)).value_or(0));
}

TimeRange range_of_jobs(std::span<const FrictionJob> jobs, TimeRange range) {
  Instant first = distant_future;
  Instant last = distant_past;
  for (const FrictionJob& job : jobs) {
    if (job.processors <= 0) continue;
    for (const Instant event : {job.eligible, job.start, job.end}) {
      first = std::min(first, event);
      if (event < distant_future) last = std::max(last, event);
    }
  }
  return closed_at(range, first, last);
}

Friction friction_of_samples(std::span<const NodeGroupSample> samples, Seconds longest, TimeRange range) {
  FrictionTally tally(samples.empty()
                          ? closed_at(range, distant_future, distant_past)
                          : closed_at(range, samples.front().time,
                                      samples.back().time + samples.back().span.value_or(longest)));
  Instant covered = distant_past;
  for (std::size_t at = 0; at < samples.size(); ++at) {
    NodeGroupSample state = samples[at];
    Instant until = state.time + state.span.value_or(longest);
    if (at + 1 < samples.size()) until = std::min(until, samples[at + 1].time);
    // A clock that was set back must not count the same time twice.
    state.time = std::max(state.time, covered);
    covered = std::max(covered, until);
    tally.add(state, until);
  }
  return tally.result();
}

Friction combined_friction(std::span<const Friction> groups) {
  Friction sum{.range = groups.empty() ? Friction{}.range : groups.front().range};
  for (const Friction& group : groups) {
    if (group.total.observed_hours <= 0) continue;
    if (sum.total.observed_hours <= 0) {
      sum = group;
      continue;
    }
    sum.range = {std::min(sum.range.since, group.range.since), std::max(sum.range.until, group.range.until)};
    add_alongside(sum.total, group.total);
    for (std::size_t hour = 0; hour < hours_in_week; ++hour) add_alongside(sum.week[hour], group.week[hour]);
    sum.capacity_core_hours = sum_if_known(sum.capacity_core_hours, group.capacity_core_hours);
    sum.blocked_hours = sum_if_known(sum.blocked_hours, group.blocked_hours);
    sum.idle_held_back_core_hours =
        sum_if_known(sum.idle_held_back_core_hours, group.idle_held_back_core_hours);
  }
  return sum;
}

}  // namespace rq
