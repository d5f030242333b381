// The daily totals of another ledger. They name no job, so what this one lacks of them is found by comparing
// what both ledgers hold for the same time.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "rq/ledger/daily_totals.hpp"
#include "rq/usage/summary.hpp"

namespace rq {

/// By site, user, account and queue, on which all sources agree.
using UsageByOwner = std::map<Strings, UsageTotal>;

TimeRange range_of(const std::vector<DailyTotal>& totals);

/// Of jobs and daily totals together. `site`, unless it is empty, stands for the name of every site.
UsageByOwner usage_by_owner(Ledger& ledger, TimeRange range, const std::string& site = "");

/// Adds as much of the totals, which are oldest first, as the ledger lacks of `theirs`.
/// Returns the number of jobs that this adds.
Count add_missing_totals(Ledger& ledger, const std::vector<DailyTotal>& totals, UsageByOwner theirs);

}  // namespace rq
