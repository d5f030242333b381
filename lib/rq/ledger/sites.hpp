// What all rq processes of one site share: when it was last asked, and who is doing what.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "rq/ledger/ledger.hpp"
#include "rq/os/clock.hpp"
#include "rq/os/identity.hpp"

namespace rq {

struct SiteRecord {
  std::string name;
  std::string scheduler;
  /// When the last full listing that succeeded began.
  std::optional<Instant> listed;
  std::optional<Instant> failing_since;
  std::string last_error;
  /// When a pass was last made, to the minute.
  std::optional<Instant> passed;
};

/// Adds the site if it is new. Throws InputError if the ledger has unfinished jobs of it on another
/// scheduler.
void remember_site(Ledger& ledger, const std::string& name, const std::string& scheduler);
/// Newest first.
std::vector<SiteRecord> known_sites(Ledger& ledger);
std::optional<SiteRecord> find_site(Ledger& ledger, const std::string& name);

/// Whether this process may list the queue now; if so, nobody else may for `interval`. `now` is since the
/// epoch.
bool claim_listing(Ledger& ledger, const std::string& site, Milliseconds now, Seconds interval);
/// The next claim succeeds, however recent the last listing was.
void make_listing_due(Ledger& ledger, const std::string& site);
void record_listing(Ledger& ledger, const std::string& site, Instant began);
void record_pass(Ledger& ledger, const std::string& site, Instant now);
void record_failure(Ledger& ledger, const std::string& site, Instant now, const std::string& error);

/// Books the next free moment to submit, and says how long it is until then.
Milliseconds claim_submit_slot(Ledger& ledger, const std::string& site, Milliseconds now,
                               Milliseconds interval);

/// Who has the Lease of that name; empty if it is free.
std::string lease_holder(Ledger& ledger, const os::Processes& processes, const std::string& site,
                         const std::string& name, Instant now);

/// The sole right to do one thing at a site, among all hosts, until it expires or is destroyed.
/// The lease of a process that is known to have died is free at once.
class Lease {
 public:
  /// Check `held()`.
  Lease(Ledger& ledger, const os::Clock& clock, const os::Processes& processes, std::string site,
        std::string name, Seconds length);
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  ~Lease();

  bool held() const { return held_; }
  /// Who has it, if this process does not.
  const std::string& holder() const { return holder_; }
  /// Extends it. False if somebody else has taken it since; call this inside the transaction that acts on it.
  bool renew();

 private:
  Ledger& ledger_;
  const os::Clock& clock_;
  std::string owner_;
  std::string site_;
  std::string name_;
  Seconds length_;
  std::string holder_;
  bool held_ = false;
};

}  // namespace rq
