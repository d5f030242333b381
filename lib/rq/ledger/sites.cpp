#include "rq/ledger/sites.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "rq/base/error.hpp"

namespace rq {
namespace {

/// Login nodes' clocks differ a little. A time further ahead than this means that a clock has stepped back.
constexpr Seconds clock_skew = 10s;

}  // namespace

void remember_site(Ledger& ledger, const std::string& name, const std::string& scheduler) {
  const auto known = find_site(ledger, name);
  if (known && known->scheduler == scheduler) return;
  if (known &&
      ledger.value<bool>("SELECT 1 FROM job WHERE site = ? AND settled = 0 AND ended IS NULL", name)) {
    throw InputError(
        fmt::format("the ledger has unfinished {} jobs for the site {}, which the profile says is {}; "
                    "set another site.name in this profile",
                    known->scheduler, in_quotes(name), scheduler));
  }
  ledger.transact([&] {
    ledger.run("INSERT OR IGNORE INTO site (name, scheduler) VALUES (?, ?)", name, scheduler);
    ledger.run("UPDATE site SET scheduler = ? WHERE name = ?", scheduler, name);
  });
}

std::vector<SiteRecord> known_sites(Ledger& ledger) {
  std::vector<SiteRecord> sites;
  Query rows = ledger.query(
      "SELECT name, scheduler, listed, failing_since, last_error, passed FROM site ORDER BY rowid DESC");
  while (rows.next()) {
    SiteRecord& site = sites.emplace_back();
    rows.read(site.name, site.scheduler, site.listed, site.failing_since, site.last_error, site.passed);
  }
  return sites;
}

std::optional<SiteRecord> find_site(Ledger& ledger, const std::string& name) {
  for (SiteRecord& site : known_sites(ledger)) {
    if (site.name == name) return std::move(site);
  }
  return std::nullopt;
}

bool claim_listing(Ledger& ledger, const std::string& site, Milliseconds now, Seconds interval) {
  if (interval == 0s) return true;
  // Cron starts a little unevenly, and must not miss every other turn.
  const Milliseconds slack = std::min<Milliseconds>(Milliseconds{interval} / 20, 5s);
  const auto is_due = [&] {
    const auto last = ledger.value<Milliseconds>("SELECT listing_claimed_ms FROM site WHERE name = ?", site);
    return !last || now - *last >= interval - slack || *last > now + clock_skew;
  };
  bool claimed = false;
  if (!is_due()) return false;
  ledger.transact([&] {
    claimed = is_due() && ledger.run("UPDATE site SET listing_claimed_ms = ? WHERE name = ?", now, site) > 0;
  });
  return claimed;
}

void make_listing_due(Ledger& ledger, const std::string& site) {
  ledger.run("UPDATE site SET listing_claimed_ms = NULL WHERE name = ?", site);
}

void record_listing(Ledger& ledger, const std::string& site, Instant began) {
  ledger.run("UPDATE site SET listed = ?, failing_since = NULL, last_error = NULL WHERE name = ?", began,
             site);
}

void record_pass(Ledger& ledger, const std::string& site, Instant now) {
  ledger.run("UPDATE site SET passed = ?1 WHERE name = ?2 AND abs(?1 - coalesce(passed, 0)) >= 60", now,
             site);
}

void record_failure(Ledger& ledger, const std::string& site, Instant now, const std::string& error) {
  ledger.run(
      "UPDATE site SET failing_since = min(coalesce(failing_since, ?1), ?1), last_error = ?2 WHERE name = ?3",
      now, error, site);
}

Milliseconds claim_submit_slot(Ledger& ledger, const std::string& site, Milliseconds now,
                               Milliseconds interval) {
  constexpr Count longest_line = 100;
  Milliseconds slot = now;
  ledger.transact([&] {
    const auto last = ledger.value<Milliseconds>("SELECT submit_slot_ms FROM site WHERE name = ?", site);
    if (last && *last < now + longest_line * interval + clock_skew) slot = std::max(now, *last + interval);
    ledger.run("UPDATE site SET submit_slot_ms = ? WHERE name = ?", slot, site);
  });
  return slot - now;
}

std::string lease_holder(Ledger& ledger, const os::Processes& processes, const std::string& site,
                         const std::string& name, Instant now) {
  const auto owner = ledger.value<std::string>(
      "SELECT owner FROM lease WHERE site = ? AND name = ? AND expires > ? AND taken <= ?", site, name, now,
      now + clock_skew);
  return owner && processes.liveness_of(*owner) != os::Liveness::dead ? *owner : "";
}

Lease::Lease(Ledger& ledger, const os::Clock& clock, const os::Processes& processes, std::string site,
             std::string name, Seconds length)
    : ledger_(ledger),
      clock_(clock),
      owner_(processes.self()),
      site_(std::move(site)),
      name_(std::move(name)),
      length_(length) {
  ledger.transact([&] {
    const Instant now = clock_.now();
    holder_ = lease_holder(ledger, processes, site_, name_, now);
    if (holder_.empty())
      ledger.run("REPLACE INTO lease VALUES (?, ?, ?, ?, ?)", site_, name_, owner_, now, now + length_);
  });
  held_ = holder_.empty();
}

Lease::~Lease() {
  if (!held_) return;
  try {
    ledger_.run("DELETE FROM lease WHERE site = ? AND name = ? AND owner = ?", site_, name_, owner_);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): it expires by itself
  }
}

bool Lease::renew() {
  const Instant now = clock_.now();
  held_ = held_ &&
          ledger_.run("UPDATE lease SET taken = ?, expires = ? WHERE site = ? AND name = ? AND owner = ?",
                      now, now + length_, site_, name_, owner_) > 0;
  return held_;
}

}  // namespace rq
