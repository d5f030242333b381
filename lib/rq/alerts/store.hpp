// What rq-watch remembers between runs about lasting conditions, and about processes that should be alive.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "rq/ledger/ledger.hpp"

namespace rq {

/// A condition that has been met already, so that it raises no second alert.
struct Notice {
  /// Its key. Ledgers in use hold these, so a spelling must never change.
  std::string name;
  Instant since;
  Instant expires = distant_future;
  std::string text;
};

/// Keeps the notice and gives true, unless one of that name stands at its `since`.
bool post_notice(Ledger& ledger, const std::string& site, const Notice& notice);
/// Whether there was one.
bool remove_notice(Ledger& ledger, const std::string& site, const std::string& name);
/// Unless it has expired.
std::optional<Notice> find_notice(Ledger& ledger, const std::string& site, const std::string& name,
                                  Instant now);
/// Those that have not expired and whose names start with `prefix`.
std::vector<Notice> standing_notices(Ledger& ledger, const std::string& site, const std::string& prefix,
                                     Instant now);

struct Heartbeat {
  /// See os::Processes::self().
  std::string owner;
  std::string site;
  std::string name;
  Instant beat;
  /// Silence beyond this is an alarm.
  Instant expires;
};

void save_heartbeat(Ledger& ledger, const Heartbeat& heartbeat);
void remove_heartbeat(Ledger& ledger, const std::string& owner);
std::vector<Heartbeat> site_heartbeats(Ledger& ledger, const std::string& site);

}  // namespace rq
