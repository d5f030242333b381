#include "rq/usage/digest/words.hpp"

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

std::string period(TimeRange range, const std::string& otherwise) {
  const auto is = [&](CalendarUnit unit) {
    return range.since != distant_past && calendar_period(range.since, unit) == range;
  };
  // The middle of a month is in it in every time zone.
  if (is(CalendarUnit::month)) return format_utc(range.since + 15 * one_day, "%B %Y");
  if (is(CalendarUnit::year)) return period_label(range.since, CalendarUnit::year);
  if (is(CalendarUnit::week)) return "the week of " + days_of(range);
  return is(CalendarUnit::day) ? days_of(range) : otherwise;
}

std::string whose_jobs(const Digest& digest) {
  constexpr std::size_t most_named = 6;
  if (digest.users.empty()) return "";
  const std::string all = fmt::format("Covers the jobs of {}", counted(std::ssize(digest.users), "user"));
  const std::string only = digest.has_others ? ", as far as they were imported." : " only.";
  // Who leaves out the table of users wants no names on the page.
  if (digest.users.size() > 1 && (digest.users.size() > most_named || !digest.shows(Section::users)))
    return all + only;
  Strings names;
  for (const UsageTotal& user : digest.users) names.push_back(name_or_none(user));
  const std::string last = names.back();
  names.pop_back();
  return fmt::format("Covers the jobs of {}{}{}{}", join(names, ", "), names.empty() ? "" : " and ", last,
                     only);
}

std::string gaps(const Digest& digest) {
  Strings sentences = digest.gaps;
  for (std::string& sentence : sentences) sentence = upper_case(sentence.front()) + sentence.substr(1) + ".";
  return join(sentences, " ");
}

std::string name_or_none(const UsageTotal& total) { return total.keys[0].empty() ? "(none)" : total.keys[0]; }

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

std::string budget_title(const BudgetForecast& budget) {
  return fmt::format("{}, {}", budget.use.limit->title(budget.use.user),
                     period(budget.period, days_of(budget.period)));
}

std::string budget_use(const BudgetForecast& budget) {
  if (budget.is_over)
    return fmt::format("{} of {} spent", figure(budget.use.spent), figure(budget.use.limit->allowed));
  return fmt::format("{} of {} spent, {} more committed", figure(budget.use.spent),
                     figure(budget.use.limit->allowed), figure(budget.use.committed));
}

std::string budget_forecast(const BudgetForecast& budget) {
  const double left = budget.use.limit->allowed - budget.use.spent;
  if (left <= 0) return budget.is_over ? "It was used up." : "It is used up.";
  if (budget.is_over) return fmt::format("The period ended with {} left.", figure(left));
  const std::string rate = figure(budget.burn_per_day);
  if (!budget.runs_out) return fmt::format("At {} a day it lasts the period.", rate);
  return fmt::format("At {} a day it runs out on {}.", rate,
                     period_label(*budget.runs_out, CalendarUnit::day));
}

std::string waste(const Digest& digest) {
  const Waste& all = digest.waste;
  if (all.attempts == 0) return "No job ended in this period.";
  Strings parts;
  if (const auto idle = all.gpu.unused()) parts.push_back(figure(*idle) + " GPU-hours sat idle");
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
  if (*busiest > 0)
    text += fmt::format(" Other people have the most jobs waiting on {}.",
                        svg::hour_label(busiest - waiting.data()));
  return text + " Source: " + report.basis + ".";
}

}  // namespace rq::words
