#pragma once

#include "rq/friction/log.hpp"

namespace rq {

/// How far back accounting is read for a range that has no start.
inline constexpr Seconds longest_accounting_range = 366 * one_day;

/// Everybody's jobs in the query's range, fetched in slices. Throws as the scheduler does.
FrictionLog read_everybodys_accounting(const Site& site, const FrictionQuery& query,
                                       std::vector<NodeGroup> groups, const ProgressCallback& progress);

}  // namespace rq
