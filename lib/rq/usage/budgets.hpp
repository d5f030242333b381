#pragma once

#include <optional>
#include <vector>

#include "rq/plan/limits.hpp"
#include "rq/site/site.hpp"
#include "rq/table/table.hpp"

namespace rq {

struct BudgetForecast {
  LimitUse use;
  TimeRange period;
  /// What was spent a day, on average over the period so far.
  double burn_per_day = 0;
  /// When it is spent at that rate; empty if the period ends first.
  std::optional<Instant> runs_out;
};

std::vector<BudgetForecast> forecast_budgets(const Site& site, Instant now);

std::vector<Column> budget_columns();
void print_budgets(const std::vector<BudgetForecast>& budgets, const OutputOptions& output, Console& console);

}  // namespace rq
