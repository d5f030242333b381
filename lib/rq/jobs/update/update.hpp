// Changes jobs that still wait, in place.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "rq/jobs/spec.hpp"
#include "rq/jobs/update/amendment.hpp"
#include "rq/jobs/update/outcome.hpp"
#include "rq/model/selector.hpp"
#include "rq/plan/request.hpp"
#include "rq/site/site.hpp"

namespace rq {

/// One outcome for each selected job that has not ended.
std::vector<UpdateOutcome> update_jobs(const Site& site, const Selector& selector,
                                       const UpdateRequest& amendment);

/// The same for a caller that has just asked the scheduler, which did not list `unlisted`. Each job is
/// planned from its own profile.
std::vector<UpdateOutcome> update_by_profile(const Site& site, const Selector& selector,
                                             const UpdateRequest& amendment, const std::set<JobId>& unlisted);

}  // namespace rq
