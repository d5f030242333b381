#pragma once

#include <string>

#include "rq/site/site.hpp"

namespace rq {

/// A commented profile of the live scheduler. It also replaces the one in the cache.
std::string discover_profile_text(const Site& site);

/// The same as a profile, from the cache while that is fresh or the scheduler does not answer.
Profile discovered_profile(const Site& site, bool may_cache, Seconds oldest = max_duration);

}  // namespace rq
