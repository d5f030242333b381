#include "rq/watch/follow_log.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "rq/alerts/conditions.hpp"
#include "rq/ledger/usage.hpp"
#include "rq/model/apportion.hpp"
#include "rq/pools/report.hpp"

namespace rq {
namespace {

std::string queue_sentence(const QueueStatus& queue) {
  if (queue.jobs.empty()) return fmt::format("queue {}: no unfinished jobs", queue.name);
  Strings parts;
  for (const auto& [state, jobs] : queue.jobs) parts.push_back(fmt::format("{} {}", jobs, name_of(state)));
  const std::string why = queue.reasons.empty() ? "" : " (" + join(queue.commonest_reasons(), "; ") + ")";
  return fmt::format("queue {}: {}; {} committed{}", queue.name, join(parts, ", "),
                     counted(queue.cores, "core"), why);
}

double core_hours_since(const Site& site, Instant since, Instant now) {
  const TimeRange range{since, now + 1s};
  double hours = 0;
  scan_usage(site.ledger(), Selector{}.where("site", {site.name()}).where("source", {"rq", "imported"}),
             range, now, {}, [&](const UsageRow& row) {
               const Seconds used{apportion(row.elapsed.count(), row.started, row.ended, range)};
               hours += static_cast<double>(row.cores) * to_hours(used);
             });
  return hours;
}

}  // namespace

void FollowLog::add_line(Instant time, std::string_view text) {
  pending_ += fmt::format("{} {}\n", format_instant(time), printable(text));
}

void FollowLog::add_records(const Section& section) {
  Console page = Console::capturing();
  print_sections({section}, output_, page);
  pending_ += page.captured();
}

void FollowLog::add_event(const Event& event) {
  is_json() ? add_records(event_section({event})) : add_line(event.time, event.message);
}

void FollowLog::add_new_events() {
  Ledger& ledger = site_.ledger();
  const std::string site_name = site_.name();
  const std::int64_t latest = last_event_id(ledger);
  // After the start it goes by id, since a pass from cron may have printed some meanwhile.
  const auto events = last_event_ ? events_after(ledger, site_name, *last_event_)
                                  : events_due(ledger, site_name, Outlet::output);
  last_event_ = std::max({last_event_.value_or(0), latest, events.empty() ? 0 : events.back().id});
  for (const Event& event : events) add_event(event);
  if (!events.empty()) settle_events(ledger, site_name, Outlet::output, events.back().id);
}

void FollowLog::add_changed_queues(Instant now) {
  std::vector<QueueStatus> current = queue_statuses(site_, now);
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
  if (is_json()) return add_records(queue_section(site_, changed, now));
  for (const QueueStatus& queue : changed) add_line(now, queue_sentence(queue));
}

void FollowLog::add_progress(Instant now) {
  Count running = 0;
  Count cores = 0;
  for (const QueueStatus& queue : queue_statuses(site_, now)) {
    running += queue.count(State::running);
    cores += queue.running_cores;
  }
  const double so_far = core_hours_since(site_, began_, now);
  const double today = core_hours_since(site_, calendar_period(now, CalendarUnit::day).since, now);
  if (!is_json()) {
    return add_line(now, fmt::format("{:.3f} core-hours so far, {:.3f} today; {} running on {}", so_far,
                                     today, counted(running, "job"), counted(cores, "core")));
  }
  using enum ColumnKind;
  Section section("progress", {{"name"},
                               {"time", instant},
                               {"since", instant},
                               {"core_hours", real},
                               {"core_hours_today", real},
                               {"running", count},
                               {"running_cores", count}});
  section.add({site_.name(), now, began_, so_far, today, running, cores});
  add_records(section);
}

void FollowLog::add_pools(const PoolsReport& report, Instant now) {
  for (const Section& section : pool_sections(site_, report, now)) {
    Console page = Console::capturing();
    print_sections({section}, output_, page);
    for (const std::string_view line : split_words(page.captured(), "\n"))
      pending_ += is_json() ? fmt::format("{}\n", line) : fmt::format("{} {}\n", format_instant(now), line);
  }
}

void FollowLog::flush() {
  site_.console().print(std::exchange(pending_, {}));
  site_.console().flush();
}

}  // namespace rq
