// What a report's figures leave out, so that they are not taken for the whole.
#pragma once

#include "rq/ledger/scope.hpp"

namespace rq {

/// Whether a report has the daily totals of pruned jobs.
enum class PrunedJobs { counted, missing };

/// A sentence for each gap, without its full stop.
Strings gaps_in(Ledger& ledger, const Scope& scope, PrunedJobs pruned);

}  // namespace rq
