#pragma once

#include <vector>

#include "rq/dispatch/order.hpp"
#include "rq/dispatch/session.hpp"
#include "rq/plan/pool.hpp"

namespace rq {

/// The jobs that run the pool's workers. Unless this is a dry run, it makes the folder for their output.
std::vector<Order> pilot_orders(Session& session, const Pool& pool, std::vector<NewPilot> pilots);

}  // namespace rq
