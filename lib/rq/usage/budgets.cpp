#include "rq/usage/budgets.hpp"

#include <algorithm>

#include "rq/jobs/commitments.hpp"

namespace rq {

std::vector<BudgetForecast> forecast_budgets(const Site& site, Instant now) {
  std::vector<BudgetForecast> forecasts;
  if (std::ranges::none_of(site.profile().limits, is_budget, &Limit::measure)) return forecasts;
  for (const LimitUse& use : current_book(site, now).uses()) {
    const Limit& limit = *use.limit;
    if (!limit.period) continue;
    BudgetForecast& forecast = forecasts.emplace_back(BudgetForecast{use, limit.period->around(now)});
    const double days = to_hours(std::max<Seconds>(now - forecast.period.since, 1h)) / 24;
    forecast.burn_per_day = use.spent / days;
    if (use.spent >= limit.allowed) {
      forecast.runs_out = now;
    } else if (forecast.burn_per_day > 0) {
      const bool rolling = std::holds_alternative<Seconds>(limit.period->span);
      const double days_left = (limit.allowed - use.spent) / forecast.burn_per_day;
      // A rolling period also gives back what it spent long ago, so only the near future can be told.
      const double horizon = rolling ? days : to_hours(forecast.period.until - now) / 24;
      if (days_left < horizon) forecast.runs_out = now + Seconds{round_up(days_left * 86400)};
    }
  }
  return forecasts;
}

std::vector<Column> budget_columns() {
  using enum ColumnKind;
  return {{"budget", text, "What it counts, and for whom"},
          {"measure", text, "core_hours, gpu_hours or charge", false},
          {"since", instant, "The start of its period", false},
          {"until", instant, "The end of its period", false},
          {"allowed", real, "For the period"},
          {"spent", real, "So far"},
          {"committed", real, "What pending and running jobs may still use"},
          {"share", ratio, "Spent and committed, over allowed", true, true},
          {"burn_per_day", real, "Spent a day, on average over the period so far"},
          {"runs_out", text, "The day on which it is spent at that rate, if that is within the period"}};
}

void print_budgets(const std::vector<BudgetForecast>& budgets, const OutputOptions& output,
                   Console& console) {
  Table table(budget_columns(), output, console);
  for (const auto& [use, period, burn_per_day, runs_out] : budgets) {
    const Limit& limit = *use.limit;
    const char* const never = output.format == Format::text ? "not at this rate" : "";
    table.add({limit.title(use.user), name_of(limit.measure), period.since, period.until, limit.allowed,
               use.spent, use.committed, limit.allowed > 0 ? Cell(use.used() / limit.allowed) : Cell(),
               burn_per_day, runs_out ? period_label(*runs_out, CalendarUnit::day) : never});
  }
  table.finish();
}

}  // namespace rq
