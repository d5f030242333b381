// The sentences that the page and the plain text share.
#pragma once

#include <optional>
#include <string>

#include "rq/usage/digest/digest.hpp"

namespace rq::words {

inline constexpr const char* no_budgets =
    "The profile sets no budget for these jobs; see [[limit]] in rq-profile(5).";
inline constexpr const char* budgets_are_own =
    "Budgets count only the jobs of the user who made this report.";

/// "45%", or "unknown".
std::string percent(std::optional<double> share);
/// "+12%", or "new".
std::string change(double hours, double previous_hours);
/// "2026-03-01 to 2026-03-31", both included.
std::string days_of(TimeRange range);

/// "March 2026" for a calendar period, and else as the range was asked for.
std::string period(TimeRange range, const std::string& otherwise);
/// "Covers the jobs of ana and ben."
std::string whose_jobs(const Digest& digest);
/// What the figures leave out, in sentences.
std::string gaps(const Digest& digest);
std::string name_or_none(const UsageTotal& total);

std::string usage(const Digest& digest);
std::string budget_title(const BudgetForecast& budget);
std::string budget_use(const BudgetForecast& budget);
std::string budget_forecast(const BudgetForecast& budget);
std::string waste(const Digest& digest);
std::string class_of(const WasteGroup& group);
std::string friction(const FrictionReport& report);

/// For each hour of the week, the mean number of other people's jobs that waited.
svg::WeekValues others_waiting(const FrictionReport& report);

}  // namespace rq::words
