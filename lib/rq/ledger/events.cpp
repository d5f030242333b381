#include "rq/ledger/events.hpp"

#include <algorithm>

#include <fmt/format.h>

namespace rq {
namespace {

constexpr const char* event_of_site = "site IN (?, '*')";

const char* done_column(Outlet outlet) {
  return outlet == Outlet::output ? "shown" : outlet == Outlet::mail ? "mailed" : "piped";
}

template <typename... Values>
std::vector<Event> select_events(Ledger& ledger, std::string_view rest, const Values&... values) {
  std::vector<Event> events;
  Query rows =
      ledger.query(fmt::format("SELECT id, time, kind, subject, message, detail FROM event WHERE {} AND {}",
                               event_of_site, rest),
                   values...);
  while (rows.next()) {
    Event& event = events.emplace_back();
    rows.read(event.id, event.time, event.kind, event.subject, event.message, event.detail);
  }
  return events;
}

}  // namespace

void add_event(Ledger& ledger, const std::string& site, const Event& event) {
  ledger.run(
      "INSERT INTO event (site, time, kind, subject, message, detail, mailed, piped) VALUES (?, ?, ?, ?, ?, "
      "?, ?7, ?7)",
      site, event.time, event.kind, event.subject, event.message, event.detail, is_routine(event));
}

std::vector<Event> events_due(Ledger& ledger, const std::string& site, Outlet outlet) {
  return select_events(ledger, fmt::format("{} = 0 ORDER BY id", done_column(outlet)), site);
}

void settle_events(Ledger& ledger, const std::string& site, Outlet outlet, std::int64_t last_id) {
  ledger.run(fmt::format("UPDATE event SET {0} = 1 WHERE {1} AND {0} = 0 AND id <= ?", done_column(outlet),
                         event_of_site),
             site, last_id);
}

void skip_events_before(Ledger& ledger, const std::string& site, Outlet outlet, Instant time) {
  // Without the "+", SQLite would walk the index of times, over events that are long done with.
  const std::string where =
      fmt::format("WHERE {} AND +time < ? AND {} = 0", event_of_site, done_column(outlet));
  if (ledger.value<bool>("SELECT 1 FROM event " + where, site, time))
    ledger.run(fmt::format("UPDATE event SET {} = 1 {}", done_column(outlet), where), site, time);
}

std::vector<Event> take_unshown_events(Ledger& ledger, const std::string& site) {
  std::vector<Event> events;
  if (!ledger.value<bool>(fmt::format("SELECT 1 FROM event WHERE {} AND shown = 0", event_of_site), site))
    return events;
  ledger.transact([&] {
    events = events_due(ledger, site, Outlet::output);
    if (!events.empty()) settle_events(ledger, site, Outlet::output, events.back().id);
  });
  return events;
}

std::vector<Event> recent_events(Ledger& ledger, const std::string& site, Instant since, Count most) {
  auto events = select_events(ledger, "time >= ? ORDER BY time DESC, id DESC LIMIT ?", site, since, most);
  std::ranges::reverse(events);
  return events;
}

std::vector<Event> events_after(Ledger& ledger, const std::string& site, std::int64_t id) {
  return select_events(ledger, "id > ? ORDER BY id", site, id);
}

std::int64_t last_event_id(Ledger& ledger) {
  return ledger.value<std::int64_t>("SELECT max(id) FROM event").value_or(0);
}

void prune_events(Ledger& ledger, const std::string& site, Instant before) {
  const std::string old = fmt::format("FROM event WHERE {} AND time < ?", event_of_site);
  if (ledger.value<bool>("SELECT 1 " + old, site, before)) ledger.run("DELETE " + old, site, before);
}

}  // namespace rq
