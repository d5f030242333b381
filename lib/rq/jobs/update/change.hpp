// What the scheduler is asked to change about a waiting job.
#pragma once

#include <string>

#include "rq/jobs/spec.hpp"
#include "rq/plan/resolve.hpp"
#include "rq/site/site.hpp"

namespace rq {

/// `queue` is the one that `after` is placed in.
Change change_between(const Site& site, const Job& before, const Job& after, const ResolvedRequest& resolved,
                      const Queue& queue, const JobSpec& spec);

/// Empty unless that change would leave the job with a directive that names its old size.
std::string directive_fault(const Site& site, const Job& before, const Job& after,
                            const ResolvedRequest& resolved, const Queue& queue);

}  // namespace rq
