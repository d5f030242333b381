// What can only be said of a profile with the scheduler at hand.
#pragma once

#include <vector>

#include "rq/plan/placeholders.hpp"
#include "rq/site/open.hpp"

namespace rq {

/// Every mistake in the profile file, queues that cannot be chosen, and bounds that the scheduler
/// contradicts.
std::vector<Problem> check_profile(const SiteOptions& options, const Path& file);

/// Fills in and reads a queue's or a class's directives. Throws InputError for one that would change the
/// allocation unseen.
Directives profile_directives(const Scheduler& scheduler, const Strings& written,
                              const Placeholders& job = Placeholders::sample());

}  // namespace rq
