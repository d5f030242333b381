// The pools' status as sections.
#pragma once

#include <string_view>
#include <vector>

#include "rq/pools/status.hpp"
#include "rq/table/sections.hpp"

namespace rq {

/// A record for each pool.
Section pool_section(const std::vector<PoolStatus>& pools, Instant now);

/// A record for each kind of demand that fits nowhere.
Section misfit_section(const std::vector<PoolStatus>& pools);

/// A record for each running pilot.
Section allocation_section(const std::vector<PoolStatus>& pools, Instant now);

std::string_view name_of(PilotAction::Kind kind);

}  // namespace rq
