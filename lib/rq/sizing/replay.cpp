#include "rq/sizing/replay.hpp"

#include <algorithm>

namespace rq {
namespace {

struct AttemptsOutcome {
  Count failures = 0;
  double wasted_gb_hours = 0;
  /// The size that was enough.
  Bytes last_size;
};

template <typename NextSize>
AttemptsOutcome run_until_it_fits(Bytes size, const ReplayRow& row, NextSize after_kill) {
  const Bytes peak = std::min(row.peak, max_bytes);
  AttemptsOutcome outcome;
  double wasted = 0;
  for (size = size.rounded_up_to(MiB); size < peak; size = after_kill(size)) {
    ++outcome.failures;
    wasted += static_cast<double>(size.count());
  }
  wasted += static_cast<double>((size - peak).count());
  outcome.wasted_gb_hours = wasted / 1e9 * std::max(row.runtime.count(), 1.0) / 3600;
  outcome.last_size = size;
  return outcome;
}

}  // namespace

ReplayScore& ReplayScore::operator+=(const ReplayScore& other) {
  scored += other.scored;
  failures += other.failures;
  wasted_gb_hours += other.wasted_gb_hours;
  expected_failures += other.expected_failures;
  with_request += other.with_request;
  request_failures += other.request_failures;
  request_wasted_gb_hours += other.request_wasted_gb_hours;
  saved_gb_hours += other.saved_gb_hours;
  return *this;
}

void SizingReplay::add(const ReplayRow& row) {
  if (row.peak <= Bytes{}) return;
  auto found = classes_.find(row.job_class);
  if (found == classes_.end())
    found = classes_.emplace(row.job_class, ClassState{MemoryLearner{settings_}}).first;
  MemoryLearner& learner = found->second.learner;
  ReplayScore& score = found->second.score;

  learner.set_typical_job(workload_.typical_job());
  std::optional<Bytes> limit = row.request;
  if (const auto advice = learner.recommend(row.input); advice.amount) {
    const auto least_for_retry = [usual = learner.usual_largest()](Bytes had) {
      return size_after_kill(had, usual);
    };
    // A real retry is planned anew, with the kill in its class's history and the need not yet measured.
    std::optional<MemoryLearner> meanwhile;
    const auto learned = run_until_it_fits(*advice.amount, row, [&](Bytes had) {
      if (!meanwhile) meanwhile = learner;
      SizingSample<Bytes> kill{.input = row.input, .value = had, .runtime = row.runtime, .killed = true};
      meanwhile->add(kill);
      kill.measured_later = true;
      learner.add(kill);
      return std::max(least_for_retry(had), meanwhile->recommend(row.input).amount.value_or(Bytes{}));
    });
    limit = learned.last_size;
    score += {1, learned.failures, learned.wasted_gb_hours, advice.failure_rate};
    if (row.request > Bytes{}) {
      const auto recorded = run_until_it_fits(*row.request, row, least_for_retry);
      score += {.with_request = 1,
                .request_failures = recorded.failures,
                .request_wasted_gb_hours = recorded.wasted_gb_hours,
                .saved_gb_hours = recorded.wasted_gb_hours - learned.wasted_gb_hours};
    }
  }
  learner.add({.input = row.input, .value = row.peak, .runtime = row.runtime, .limit = limit});
  workload_.add(row.peak, row.runtime);
}

ReplayScore SizingReplay::total() const {
  ReplayScore sum;
  for (const auto& [name, state] : classes_) sum += state.score;
  return sum;
}

std::map<std::string, ReplayScore> SizingReplay::by_class() const {
  std::map<std::string, ReplayScore> scores;
  for (const auto& [name, state] : classes_) scores.emplace(name, state.score);
  return scores;
}

}  // namespace rq
