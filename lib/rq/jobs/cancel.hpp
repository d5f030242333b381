#pragma once

#include <string>
#include <vector>

#include "rq/model/job.hpp"
#include "rq/model/selector.hpp"
#include "rq/site/site.hpp"

namespace rq {

/// Stores the intent first, so a later pass finishes the work if this throws UnreachableError. With
/// `only_waiting`, a job that has started meanwhile is left to run. Returns the jobs as they then stand.
std::vector<Job> cancel_jobs(const Site& site, const std::vector<JobId>& ids, bool only_waiting = false);

/// A selector without ids means the site's own jobs. Throws InputError for an id that the ledger lacks.
Selector own_jobs(const Site& site, const Selector& selector);

/// Throws InputError if one of the jobs belongs to another site, whose scheduler this one cannot ask.
void require_own_site(const Site& site, const std::vector<Job>& jobs);

}  // namespace rq
