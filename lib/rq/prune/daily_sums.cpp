#include "rq/prune/daily_sums.hpp"

#include <algorithm>

#include "rq/ledger/jobs.hpp"
#include "rq/model/apportion.hpp"

namespace rq {
namespace {

void cover(DailyAmounts& amounts, Instant started, Instant ended) {
  amounts.started = std::min(amounts.started, started);
  amounts.ended = std::max(amounts.ended, ended);
}

}  // namespace

void DailySums::add(const Job& job, const std::vector<Attempt>& attempts) {
  key_ = {job.site,      name_of(job.source),
          job.user,      job.account,
          job.job_class, "",
          job.pool,      std::string(name_of(job.state))};
  latest_.clear();
  // As in a summary, a job that never ran counts when it was submitted.
  if (attempts.empty())
    cover(amounts_for(job.queue, day_around(job.submitted).since), job.submitted, job.submitted);
  for (const Attempt& attempt : attempts) {
    const Run& run = attempt.run;
    const Instant ended = run.ended.value_or(run.started + run.elapsed);
    Instant from = run.started;
    do {
      const TimeRange day = day_around(from);
      DailyAmounts& amounts = amounts_for(attempt.queue, day.since);
      cover(amounts, from, std::min(ended, day.until));
      const auto seconds = static_cast<double>(apportion(run.elapsed.count(), run.started, ended, day));
      amounts.core_seconds += seconds * static_cast<double>(run.cores.value_or(0));
      amounts.gpu_seconds += seconds * static_cast<double>(run.gpus.value_or(0));
      amounts.charge_seconds += seconds * attempt.hourly_charge;
      if (run.cpu)
        amounts.cpu_ms = amounts.cpu_ms.value_or(0) +
                         static_cast<double>(apportion(run.cpu->count(), run.started, ended, day));
      from = std::max(day.until, from + 1s);
    } while (from < ended);
  }
}

std::vector<DailyTotal> DailySums::totals() const {
  std::vector<DailyTotal> all;
  all.reserve(sums_.size());
  for (const auto& [key, amounts] : sums_) all.push_back({key, amounts});
  return all;
}

TimeRange DailySums::day_around(Instant instant) {
  if (!last_day_.contains(instant)) last_day_ = calendar_period(instant, CalendarUnit::day);
  return last_day_;
}

// Counts the job the first time that it has a part in this queue on this day.
DailyAmounts& DailySums::amounts_for(const std::string& queue, Instant day) {
  const auto in_queue = latest_.find(queue);
  if (in_queue != latest_.end() && in_queue->second.first == day) return *in_queue->second.second;
  key_.queue = queue;
  key_.day = day;
  key_.in_queue_before = in_queue != latest_.end() ? std::optional{in_queue->second.first} : std::nullopt;
  DailyAmounts& amounts = sums_[key_];
  amounts.pruned_until = pruned_until_;
  ++amounts.jobs;
  key_.seen_before = day;
  latest_[queue] = {day, &amounts};
  return amounts;
}

}  // namespace rq
