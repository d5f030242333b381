// Things that somebody should hear about. An event is written in the transaction that causes it.
#pragma once

#include <string>
#include <vector>

#include "rq/ledger/ledger.hpp"

namespace rq {

/// For what happens where the site's name is not known. Every site's readers see it.
inline constexpr const char* any_site = "*";

struct Event {
  std::int64_t id = 0;
  Instant time;
  /// Such as "job_failed" or "job_lost".
  std::string kind;
  /// What it is about: a ledger id, a pool, a limit.
  std::string subject;
  std::string message;
  /// Further lines, such as a process's last output.
  std::string detail;
};

/// Where events go. Each keeps its own record of which it has had.
enum class Outlet { output, mail, command };

void add_event(Ledger& ledger, const std::string& site, const Event& event);
/// Such an event shows in the status and the live view, and is no alert.
inline bool is_routine(const Event& event) { return event.kind == "job_retried"; }

// Lists of events are oldest first.

std::vector<Event> events_due(Ledger& ledger, const std::string& site, Outlet outlet);
/// The outlet is done with all up to this one.
void settle_events(Ledger& ledger, const std::string& site, Outlet outlet, std::int64_t last_id);
/// Makes the outlet skip the events before `time`.
void skip_events_before(Ledger& ledger, const std::string& site, Outlet outlet, Instant time);

/// The site's events that no pass has printed yet. They then count as printed.
std::vector<Event> take_unshown_events(Ledger& ledger, const std::string& site);

std::vector<Event> recent_events(Ledger& ledger, const std::string& site, Instant since, Count most);
std::vector<Event> events_after(Ledger& ledger, const std::string& site, std::int64_t id);
/// Of any site; 0 if there is none.
std::int64_t last_event_id(Ledger& ledger);

void prune_events(Ledger& ledger, const std::string& site, Instant before);

}  // namespace rq
