#include "rq/friction/report.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "rq/friction/limits.hpp"
#include "rq/profile/toml_text.hpp"
#include "rq/table/plain_text.hpp"

namespace rq {
namespace {

std::string friction_percent(double part) { return format_percent(part, "under 1%"); }

std::string waiting_in_words(double hours) {
  if (hours >= 1) return fmt::format("{:.{}f} job-hours", hours, hours < 10 ? 1 : 0);
  if (hours * 60 >= 1) return counted(std::llround(hours * 60), "job-minute");
  return counted(std::max<Count>(1, std::llround(hours * 3600)), "job-second");
}

std::string source_in_words(const FrictionFindings& findings) {
  switch (findings.source) {
    case FrictionSource::accounting: return "the accounting of " + findings.origin;
    case FrictionSource::samples: return "samples of the queue at " + findings.origin;
    case FrictionSource::ledger: return "the ledger's jobs of " + findings.origin;
    case FrictionSource::file: return findings.origin;
    case FrictionSource::none: break;
  }
  return "no source";
}

std::string friction_basis(const FrictionReport& report, const Scope& scope) {
  std::string source = source_in_words(report);
  if (!report.has_figures()) return source;
  const Friction& friction = report.overall.friction;
  const std::string observed =
      approximate_duration(Seconds{std::llround(friction.total.observed_hours * 3600)});
  if (scope.range.since > distant_past)
    return fmt::format("{}, covering {} ({} of that time)", source, observed,
                       friction_percent(friction.coverage()));
  return fmt::format("{}, covering {} between {} and {}", source, observed,
                     period_label(friction.range.since, CalendarUnit::day),
                     period_label(friction.range.until - 1s, CalendarUnit::day));
}

std::string where_most_friction_is(const FrictionReport& report) {
  if (report.groups.size() < 2) return "";
  const auto share = [](const NodeGroupFriction& group) { return group.friction.total.share_hours; };
  const NodeGroupFriction& worst = *std::ranges::max_element(report.groups, {}, share);
  return share(worst) > share(report.overall) / 2 ? ", mostly in " + worst.name : "";
}

std::string verdict_on_others(const FrictionReport& report) {
  constexpr double slight_part = 0.02;
  constexpr double large_part = 0.25;
  const Contention& total = report.overall.friction.total;
  if (total.my_core_hours <= 0)
    return "None of your jobs ran in the time observed, so you were in nobody's way.";
  if (!report.saw_others) {
    return "Nobody else's job appears in this source: either you were alone and in nobody's way, "
           "or it leaves other people's jobs out.";
  }
  if (total.share_hours <= 0)
    return "You seem to have been in nobody's way: "
           "no one was seen waiting for resources where your jobs ran.";
  const double part = total.share_hours / total.others_wait_hours;
  const char* degree = part < large_part ? "You were sometimes" : "When others waited, you were often";
  if (part < slight_part) degree = "You were seldom";
  return fmt::format(
      "{} in the way{}: by a rough estimate your jobs account for {} of other people's waiting, {} of it.",
      degree, where_most_friction_is(report), waiting_in_words(total.share_hours), friction_percent(part));
}

std::string friction_verdict(const FrictionReport& report) {
  if (!report.has_figures()) {
    return report.others_hidden ? "Friction is unknown: this site hides other people's jobs."
                                : "Friction is unknown: nothing shows who waited in this range.";
  }
  std::string verdict = verdict_on_others(report);
  const double idle = report.overall.friction.idle_held_back_core_hours.value_or(0);
  if (idle >= 1)
    verdict +=
        fmt::format(" About {:.0f} core-hours stood idle while your own limits held your work back.", idle);
  return verdict;
}

// A limit names one queue, so several need a table each.
void suggest_tables(const WeekProfile& week, const Strings& queues, Strings& tables) {
  for (const LimitWindow& window : suggest_limit_windows(week)) {
    const Contention& seen = window.contention;
    const std::string why =
        fmt::format("On average {:.1f} jobs of others waited then, and you held {:.0f} cores while any did.",
                    seen.mean_others_waiting().value_or(0), seen.my_overlap_core_hours / seen.overlap_hours);
    for (const std::string& queue : queues) {
      tables.push_back(fmt::format("{}\n[[limit]]\n{}cores = {}\nwhen = {}\n", trim(toml_comment(why)),
                                   queue.empty() ? "" : fmt::format("queue = {}\n", toml_string(queue)),
                                   window.cores, toml_string(window.when())));
    }
  }
}

Strings suggested_tables(const FrictionReport& report) {
  Strings tables;
  const bool knows_queues = std::ranges::any_of(
      report.groups, [](const NodeGroupFriction& group) { return !group.queues.empty(); });
  if (!knows_queues || report.is_one_group) {
    suggest_tables(report.overall.friction.week, {""}, tables);
    return tables;
  }
  for (const NodeGroupFriction& group : report.groups)
    suggest_tables(group.friction.week, group.queues, tables);
  return tables;
}

}  // namespace

FrictionReport friction_report(FrictionFindings findings, const Scope& scope) {
  FrictionReport report{std::move(findings), scope.title};
  report.basis = friction_basis(report, scope);
  report.verdict = friction_verdict(report);
  report.suggested_limits = suggested_tables(report);
  return report;
}

}  // namespace rq
