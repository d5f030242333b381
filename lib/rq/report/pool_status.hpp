#pragma once

#include <vector>

#include "rq/dispatch/pools.hpp"
#include "rq/report/sections.hpp"

namespace rq {

/// A line for each pool, and one for each running allocation. `report` is empty when no pass was made.
std::vector<Section> pool_sections(Session& session, const PoolsReport& report, Instant now);

}  // namespace rq
