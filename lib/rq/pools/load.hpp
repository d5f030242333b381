// The live load of running pilots. Each reading costs the scheduler a request, so few are taken.
#pragma once

#include <span>
#include <string>

#include "rq/pools/pilot.hpp"
#include "rq/site/site.hpp"

namespace rq {

inline constexpr std::size_t most_load_readings = 20;

/// Reads and stores the load of those running pilots that have gone longest without, and at least
/// `poll_interval`. With `for_backstop` the readings count towards `cancel_idle`. Returns why the scheduler
/// could not tell, if it could not.
std::string read_pilot_loads(const Site& site, std::span<Pilot> pilots, bool for_backstop = false);

/// The same over all of the site's pools, for a display that is to follow.
void refresh_pilot_loads(const Site& site);

}  // namespace rq
