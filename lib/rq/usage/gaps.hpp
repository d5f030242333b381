// What a report's figures leave out, so that they are not taken for the whole.
#pragma once

#include "rq/ledger/scope.hpp"

namespace rq {

/// Whether a report has the daily totals of pruned jobs.
enum class PrunedJobs { counted, missing };

inline constexpr const char* cores_gap =
    "the cores of some jobs are not known, so the core-hours leave those out";

/// A sentence for each gap, without its full stop.
Strings gaps_in(Ledger& ledger, const Scope& scope, PrunedJobs pruned);

}  // namespace rq
