#pragma once

#include <vector>

#include "rq/jobs/dispatch/outgoing.hpp"
#include "rq/pools/plan.hpp"
#include "rq/site/site.hpp"

namespace rq {

/// The jobs that run the pool's workers. It also makes the folder for their output.
std::vector<OutgoingJob> pilot_jobs(const Site& site, const Pool& pool, std::vector<NewPilot> pilots);

}  // namespace rq
