#include "rq/alerts/store.hpp"

namespace rq {

// Nearly every pass finds nothing to change, so these look before they take the write lock.

bool post_notice(Ledger& ledger, const std::string& site, const Notice& notice) {
  if (ledger.value<bool>("SELECT 1 FROM notice WHERE site = ? AND name = ? AND expires > ?", site,
                         notice.name, notice.since)) {
    return false;
  }
  bool posted = false;
  ledger.transact([&] {
    ledger.run("DELETE FROM notice WHERE expires <= ?", notice.since);
    posted = ledger.run("INSERT OR IGNORE INTO notice VALUES (?, ?, ?, ?, ?)", site, notice.name,
                        notice.since, notice.expires, notice.text) > 0;
  });
  return posted;
}

bool remove_notice(Ledger& ledger, const std::string& site, const std::string& name) {
  return ledger.value<bool>("SELECT 1 FROM notice WHERE site = ? AND name = ?", site, name).has_value() &&
         ledger.run("DELETE FROM notice WHERE site = ? AND name = ?", site, name) > 0;
}

std::vector<Notice> standing_notices(Ledger& ledger, const std::string& site, const std::string& prefix,
                                     Instant now) {
  std::vector<Notice> notices;
  Query rows = ledger.query(
      "SELECT name, since, expires, text FROM notice WHERE site = ? AND instr(name, ?) = 1 AND expires > ?",
      site, prefix, now);
  while (rows.next()) {
    Notice& notice = notices.emplace_back();
    rows.read(notice.name, notice.since, notice.expires, notice.text);
  }
  return notices;
}

std::optional<Notice> find_notice(Ledger& ledger, const std::string& site, const std::string& name,
                                  Instant now) {
  for (Notice& notice : standing_notices(ledger, site, name, now)) {
    if (notice.name == name) return std::move(notice);
  }
  return std::nullopt;
}

void save_heartbeat(Ledger& ledger, const Heartbeat& heartbeat) {
  ledger.run("REPLACE INTO heartbeat VALUES (?, ?, ?, ?, ?)", heartbeat.owner, heartbeat.site, heartbeat.name,
             heartbeat.beat, heartbeat.expires);
}

void remove_heartbeat(Ledger& ledger, const std::string& owner) {
  ledger.run("DELETE FROM heartbeat WHERE owner = ?", owner);
}

std::vector<Heartbeat> site_heartbeats(Ledger& ledger, const std::string& site) {
  std::vector<Heartbeat> heartbeats;
  Query rows = ledger.query(
      "SELECT owner, site, name, beat, expires FROM heartbeat WHERE site IN (?, '*') ORDER BY name", site);
  while (rows.next()) {
    Heartbeat& heartbeat = heartbeats.emplace_back();
    rows.read(heartbeat.owner, heartbeat.site, heartbeat.name, heartbeat.beat, heartbeat.expires);
  }
  return heartbeats;
}

}  // namespace rq
