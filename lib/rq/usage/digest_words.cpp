#include "rq/usage/digest_words.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "rq/table/plain_text.hpp"

namespace rq::words {

using svg::figure;

std::string percent(std::optional<double> share) { return share ? format_percent(*share) : "unknown"; }

std::string change(double hours, double previous_hours) {
  if (previous_hours <= 0) return hours > 0 ? "new" : "none";
  const double ratio = hours / previous_hours;
  return ratio >= 10 ? figure(ratio) + " times" : fmt::format("{:+.0f}%", (ratio - 1) * 100);
}

std::string days_of(TimeRange range) {
  const std::string first = period_label(range.since, CalendarUnit::day);
  const std::string last = period_label(range.until - 1s, CalendarUnit::day);
  return first == last ? first : first + " to " + last;
}

std::string usage(const Digest& digest) {
  const UsageTotal& total = digest.total;
  std::string text =
      total.jobs == 0
          ? "No job ran in this period."
          : fmt::format("{} {} held {} core-hours{}.", figure(static_cast<double>(total.jobs)),
                        total.jobs == 1 ? "job" : "jobs", figure(total.core_hours),
                        total.gpu_hours > 0 ? " and " + figure(total.gpu_hours) + " GPU-hours" : "");
  if (!digest.previous_range) return text;
  return text + fmt::format(" The previous period, {}, had {}.", days_of(*digest.previous_range),
                            digest.previous_core_hours > 0
                                ? figure(digest.previous_core_hours) + " core-hours"
                                : "none");
}

std::string budget_use(const BudgetForecast& budget) {
  return fmt::format("{} of {} spent, {} more committed", figure(budget.use.spent),
                     figure(budget.use.limit->allowed), figure(budget.use.committed));
}

std::string budget_forecast(const BudgetForecast& budget) {
  if (budget.use.spent >= budget.use.limit->allowed) return "It is used up.";
  const std::string rate = figure(budget.burn_per_day);
  if (!budget.runs_out) return fmt::format("At {} a day it lasts the period.", rate);
  return fmt::format("At {} a day it runs out on {}.", rate,
                     period_label(*budget.runs_out, CalendarUnit::day));
}

std::string waste(const Digest& digest) {
  const Waste& all = digest.waste;
  if (all.attempts == 0) return "No job ended in this period.";
  Strings parts;
  if (const auto idle = all.cpu.unused()) parts.push_back(figure(*idle) + " core-hours sat idle");
  if (all.failed_core_hours > 0)
    parts.push_back(figure(all.failed_core_hours) + " core-hours went to failed runs");
  if (all.memory_core_hours > 0) {
    parts.push_back(figure(all.memory_core_hours.value_or(0)) +
                    " core-hours were paid for only to get memory");
  }
  if (const auto unused = all.mem.unused()) parts.push_back(figure(*unused) + " GB-hours went unused");
  std::string text = parts.empty() ? "" : join(parts, "; ") + ". ";
  if (!all.cpu.unused()) text += "CPU time was not measured. ";
  if (!all.mem.unused()) text += "Memory use was not measured. ";
  return std::string(trim(text));
}

std::string class_of(const WasteGroup& group) { return group.keys[0].empty() ? "(no class)" : group.keys[0]; }

svg::WeekValues others_waiting(const FrictionReport& report) {
  svg::WeekValues values;
  std::ranges::transform(report.overall.friction.week, values.begin(), &Contention::mean_others_waiting);
  return values;
}

std::string friction(const FrictionReport& report) {
  std::string text = report.verdict;
  if (!report.has_figures()) return text;
  const svg::WeekValues waiting = others_waiting(report);
  const auto* const busiest = std::ranges::max_element(waiting);
  if (*busiest > 0) text += fmt::format(" Most jobs wait on {}.", svg::hour_label(busiest - waiting.data()));
  return text + " Source: " + report.basis + ".";
}

}  // namespace rq::words
