// Lasting conditions become events, once.
#pragma once

#include <string>

#include "rq/site/site.hpp"

namespace rq {

/// Writes the events for budgets, outages and heartbeats, and prunes old ones. `scheduler_fault` is why the
/// scheduler does not answer, or empty if it does.
void raise_alerts(const Site& site, const std::string& scheduler_fault);

enum class FaultTopic { scheduler, pass, delivery };

/// Those of `faults` that no run has been given since the topic was last free of faults.
Strings take_unsaid_faults(const Site& site, FaultTopic topic, const Strings& faults);
/// The topic is free of faults.
void forget_faults(const Site& site, FaultTopic topic);

}  // namespace rq
