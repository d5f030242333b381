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
};

bool has_budgets(const Profile& profile);

/// Reads only the ledger. The forecasts refer to the site's profile.
std::vector<BudgetForecast> forecast_budgets(const Site& site, Instant now);

/// `never` stands for the day of a budget that does not run out.
Columns<BudgetForecast> budget_columns(const char* never = "");

}  // namespace rq
