// Things that somebody should hear about. An event is written in the transaction that causes it.
#pragma once

#include <string>
#include <vector>

#include "rq/ledger/ledger.hpp"

namespace rq {

struct Event {
  std::int64_t id = 0;
  Instant time;
  /// Such as "job_failed" or "job_lost".
  std::string kind;
  /// What it is about: a ledger id, a pool, a limit.
  std::string subject;
  std::string message;
};

void add_event(Ledger& ledger, const std::string& site, const Event& event);

/// The site's events that no pass has printed yet, oldest first. They then count as printed.
std::vector<Event> take_unshown_events(Ledger& ledger, const std::string& site);

}  // namespace rq
