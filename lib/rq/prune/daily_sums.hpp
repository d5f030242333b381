// Adds jobs up by day, so that summaries need them no longer. Pure.
#pragma once

#include <map>
#include <vector>

#include "rq/ledger/daily_totals.hpp"
#include "rq/model/job.hpp"

namespace rq {

class DailySums {
 public:
  explicit DailySums(Instant pruned_until) : pruned_until_(pruned_until) {}

  /// The job must have ended.
  void add(const Job& job, const std::vector<Attempt>& attempts);
  std::vector<DailyTotal> totals() const;

 private:
  TimeRange day_around(Instant instant);
  DailyAmounts& amounts_for(const std::string& queue, Instant day);

  Instant pruned_until_;
  std::map<DailyKey, DailyAmounts> sums_;
  TimeRange last_day_{distant_past, distant_past};
  /// The labels of the job that is being added, and its latest total in each queue.
  DailyKey key_;
  std::map<std::string, std::pair<Instant, DailyAmounts*>> latest_;
};

}  // namespace rq
