#pragma once

#include <vector>

#include "rq/pools/tend.hpp"
#include "rq/table/sections.hpp"

namespace rq {

/// A line for each pool, for its demand that fits nowhere, for what the pass did, and for each running
/// allocation. After a pass it asks the scheduler for some of their loads. `report` is empty when no pass was
/// made, and then only the ledger is read.
std::vector<Section> pool_sections(const Site& site, const PoolsReport& report, Instant now);

}  // namespace rq
