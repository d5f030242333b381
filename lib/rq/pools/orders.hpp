#pragma once

#include <vector>

#include "rq/jobs/order.hpp"
#include "rq/pools/plan.hpp"
#include "rq/site/site.hpp"

namespace rq {

/// The jobs that run the pool's workers. Unless this is a dry run, it makes the folder for their output.
std::vector<Order> pilot_orders(const Site& site, const Pool& pool, std::vector<NewPilot> pilots);

}  // namespace rq
