#pragma once

#include <optional>
#include <vector>

#include "rq/plan/limits.hpp"
#include "rq/site/site.hpp"
#include "rq/table/columns.hpp"

namespace rq {

struct BudgetForecast {
  LimitUse use;
  TimeRange period;
  /// What was spent a day, on average over the period so far.
  double burn_per_day = 0;
  /// When it is spent at that rate; empty if the period ends first.
  std::optional<Instant> runs_out;
  /// The period has ended, so nothing is committed and nothing is forecast.
  bool is_over = false;
};

bool has_budgets(const Profile& profile);

/// Each budget in its period that holds the last moment of the range, or as it is now if that has not ended.
/// Reads only the ledger. The forecasts refer to the site's profile.
std::vector<BudgetForecast> budgets_at_end_of(const Site& site, TimeRange range, Instant now);

/// `never` stands for the day of a budget that does not run out.
Columns<BudgetForecast> budget_columns(const char* never = "");

}  // namespace rq
