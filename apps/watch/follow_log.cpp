#include "watch/follow_log.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "rq/watch/news.hpp"
#include "rq/watch/report.hpp"
#include "watch/listing.hpp"

namespace rq::cli {
namespace {

std::string queue_sentence(const QueueStatus& queue) {
  if (queue.jobs.empty()) return fmt::format("queue {}: no unfinished jobs", queue.name);
  Strings parts;
  for (const auto& [state, jobs] : queue.jobs) parts.push_back(fmt::format("{} {}", jobs, name_of(state)));
  const std::string why = queue.reasons.empty() ? "" : " (" + join(commonest_reasons(queue), "; ") + ")";
  return fmt::format("queue {}: {}; {} committed{}", queue.name, join(parts, ", "),
                     counted(queue.cores, "core"), why);
}

struct UsageSoFar {
  std::string site;
  Instant time;
  Instant since;
  double core_hours = 0;
  double core_hours_today = 0;
  Count running = 0;
  Count running_cores = 0;
};

Section progress_section(const UsageSoFar& usage) {
  using enum ColumnKind;
  SectionOf<UsageSoFar> section("progress", {{"name", text, "", &UsageSoFar::site},
                                             {"time", instant, "", &UsageSoFar::time},
                                             {"since", instant, "", &UsageSoFar::since},
                                             {"core_hours", real, "", &UsageSoFar::core_hours},
                                             {"core_hours_today", real, "", &UsageSoFar::core_hours_today},
                                             {"running", count, "", &UsageSoFar::running},
                                             {"running_cores", count, "", &UsageSoFar::running_cores}});
  section.add(usage);
  return section;
}

}  // namespace

void FollowLog::add_line(Instant time, std::string_view text) {
  pending_ += fmt::format("{} {}\n", format_instant(time), printable(text));
}

void FollowLog::add_records(const Section& section) {
  for (const std::string& line : section_lines(section, format_)) pending_ += line + "\n";
}

void FollowLog::add_event(const Event& event) {
  is_json() ? add_records(event_section({event})) : add_line(event.time, event.message);
}

void FollowLog::add_new_events() {
  Ledger& ledger = site_.ledger();
  const std::string& site_name = site_.name();
  const std::int64_t latest = last_event_id(ledger);
  // After the start it goes by id, since a pass from cron may have printed some meanwhile.
  const auto events = last_event_ ? events_after(ledger, site_name, *last_event_)
                                  : events_due(ledger, site_name, Outlet::output);
  last_event_ = std::max({last_event_.value_or(0), latest, events.empty() ? 0 : events.back().id});
  for (const Event& event : events) add_event(event);
  mark_shown(site_, events);
}

void FollowLog::add_changed_queues() {
  std::vector<QueueStatus> current = queue_statuses(site_);
  std::vector<QueueStatus> changed;
  for (const QueueStatus& queue : current) {
    const auto before = std::ranges::find(queues_, queue.name, &QueueStatus::name);
    if (before == queues_.end() ? !queue.jobs.empty() : *before != queue) changed.push_back(queue);
  }
  for (const QueueStatus& before : queues_) {
    if (!before.jobs.empty() && std::ranges::count(current, before.name, &QueueStatus::name) == 0)
      changed.push_back({.name = before.name});
  }
  queues_ = std::move(current);
  if (changed.empty()) return;
  if (is_json()) return add_records(queue_section(changed, data_age(site_)));
  for (const QueueStatus& queue : changed) add_line(site_.now(), queue_sentence(queue));
}

void FollowLog::add_progress() {
  const Instant now = site_.now();
  UsageSoFar usage{
      .site = site_.name(),
      .time = now,
      .since = began_,
      .core_hours = core_hours_since(site_, began_),
      .core_hours_today = core_hours_since(site_, calendar_period(now, CalendarUnit::day).since)};
  for (const QueueStatus& queue : queue_statuses(site_)) {
    usage.running += queue.count(State::running);
    usage.running_cores += queue.running_cores;
  }
  if (is_json()) return add_records(progress_section(usage));
  add_line(now, fmt::format("{:.3f} core-hours so far, {:.3f} today; {} running on {}", usage.core_hours,
                            usage.core_hours_today, counted(usage.running, "job"),
                            counted(usage.running_cores, "core")));
}

void FollowLog::add_pools(const PoolsReport& report) {
  const Instant now = site_.now();
  const std::string prefix = is_json() ? "" : format_instant(now) + " ";
  for (const Section& section : pool_sections(pool_statuses(site_, report), now)) {
    for (const std::string& line : section_lines(section, format_))
      pending_ += fmt::format("{}{}\n", prefix, line);
  }
}

void FollowLog::flush() {
  console_.print(std::exchange(pending_, {}));
  console_.flush();
}

}  // namespace rq::cli
