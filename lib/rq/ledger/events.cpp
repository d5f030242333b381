#include "rq/ledger/events.hpp"

namespace rq {

void add_event(Ledger& ledger, const std::string& site, const Event& event) {
  ledger.run("INSERT INTO event (site, time, kind, subject, message) VALUES (?, ?, ?, ?, ?)", site,
             event.time, event.kind, event.subject, event.message);
}

std::vector<Event> take_unshown_events(Ledger& ledger, const std::string& site) {
  std::vector<Event> events;
  ledger.transact([&] {
    Query rows = ledger.query(
        "SELECT id, time, kind, subject, message FROM event WHERE site = ? AND shown = 0 ORDER BY id", site);
    while (rows.next()) {
      Event& event = events.emplace_back();
      rows.read(event.id, event.time, event.kind, event.subject, event.message);
    }
    if (!events.empty()) ledger.run("UPDATE event SET shown = 1 WHERE site = ? AND shown = 0", site);
  });
  return events;
}

}  // namespace rq
