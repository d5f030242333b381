#include "rq/usage/budgets.hpp"

#include <algorithm>

#include "rq/jobs/commitments.hpp"

namespace rq {

namespace {

std::vector<BudgetForecast> forecast_budgets(const Site& site, Instant now) {
  std::vector<BudgetForecast> forecasts;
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

}  // namespace

bool has_budgets(const Profile& profile) {
  return std::ranges::any_of(profile.limits, is_budget, &Limit::measure);
}

std::vector<BudgetForecast> budgets_at_end_of(const Site& site, TimeRange range, Instant now) {
  const std::vector<BudgetForecast> current = forecast_budgets(site, now);
  std::vector<BudgetForecast> found;
  for (const Limit& limit : site.profile().limits) {
    if (!limit.period) continue;
    const TimeRange period = limit.period->around(std::min(range.until - 1s, now));
    if (period.until > now) {
      std::ranges::copy_if(current, std::back_inserter(found),
                           [&](const BudgetForecast& one) { return one.use.limit == &limit; });
      continue;
    }
    LimitBook book(site.profile());
    count_spending(book, limit, spending_within(site.history(), site.name(), period, now));
    for (const LimitUse& use : book.uses()) {
      const double days = to_hours(period.until - period.since) / 24;
      if (use.limit == &limit) found.push_back({use, period, use.spent / days, std::nullopt, true});
    }
  }
  return found;
}

Columns<BudgetForecast> budget_columns(const char* never) {
  using enum ColumnKind;
  return {{"budget", text, "What it counts, and for whom",
           [](const BudgetForecast& row) -> Cell { return row.use.limit->title(row.use.user); }},
          {"measure", text, "core_hours, gpu_hours or charge",
           [](const BudgetForecast& row) -> Cell { return name_of(row.use.limit->measure); }, false},
          {"since", instant, "The start of its period",
           [](const BudgetForecast& row) -> Cell { return row.period.since; }, false},
          {"until", instant, "The end of its period",
           [](const BudgetForecast& row) -> Cell { return row.period.until; }, false},
          {"allowed", real, "The amount for the period",
           [](const BudgetForecast& row) -> Cell { return row.use.limit->allowed; }},
          {"spent", real, "So far", [](const BudgetForecast& row) -> Cell { return row.use.spent; }},
          {"committed", real, "What pending and running jobs may still use",
           [](const BudgetForecast& row) -> Cell { return row.use.committed; }},
          {"share", ratio, "Spent and committed, over allowed",
           [](const BudgetForecast& row) -> Cell {
             return row.use.limit->allowed > 0 ? Cell(row.use.used() / row.use.limit->allowed) : Cell();
           },
           true, true},
          {"burn_per_day", real, "The amount spent per day, on average over the period so far",
           &BudgetForecast::burn_per_day},
          {"runs_out", text, "The day on which it is spent at that rate, if that is within the period",
           [never](const BudgetForecast& row) {
             return row.runs_out ? period_label(*row.runs_out, CalendarUnit::day) : never;
           }}};
}

}  // namespace rq
