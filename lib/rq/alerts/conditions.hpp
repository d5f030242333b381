// What follows a pass, whether or not the scheduler answered: lasting conditions become events, once.
#pragma once

#include <string>

#include "rq/watch/pass.hpp"

namespace rq {

/// The site's name without a scheduler call: the profile's, else the one that the ledger met last, else
/// any_site.
std::string site_at_hand(const Site& site);

/// Why the scheduler did not answer when this or any process last asked it; empty if it did.
std::string scheduler_fault(const Site& site, const PassReport& report);

/// Writes the events for budgets, outages and heartbeats, and prunes old ones.
void raise_alerts(const Site& site, const PassReport& report, Instant now);

/// Those of `faults` that no run has been given since the topic was last free of faults.
Strings unsaid_faults(const Site& site, const std::string& topic, const Strings& faults, Instant now);
/// The topic is free of faults.
void forget_faults(const Site& site, const std::string& topic, Instant now);

}  // namespace rq
