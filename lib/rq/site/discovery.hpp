#pragma once

#include <string>

#include "rq/site/site.hpp"

namespace rq {

/// A commented profile of the live scheduler.
std::string discover_profile_text(Session& session);

/// The same as a profile, from the cache while that is fresh or the scheduler does not answer.
Profile discovered_profile(Session& session);

/// Every mistake in the profile file, queues that cannot be chosen, and bounds that the scheduler
/// contradicts.
std::vector<Problem> check_profile(Session& session, const Path& file);

}  // namespace rq
