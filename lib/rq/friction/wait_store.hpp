// The ledger's jobs as friction needs them: when each waited and ran, whoever owns it.
#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>

#include "rq/friction/log.hpp"
#include "rq/ledger/ledger.hpp"
#include "rq/model/selector.hpp"

namespace rq {

/// Of the selected sites, the one with most jobs of other people in the range.
std::optional<std::string> site_with_others_jobs(Ledger& ledger, const Selector& sites, TimeRange range);

/// Visits each attempt of the site's jobs that touch the range, and each job that the scheduler has and never
/// started. The selector only decides their owner. The ledger is held meanwhile.
void scan_waits(Ledger& ledger, const std::string& site, const Selector& selector, TimeRange range,
                const std::function<void(const LoggedJob&)>& visit);

/// The scheduler's ids for the latest submissions of the selected jobs.
std::set<std::string, std::less<>> scheduler_ids(Ledger& ledger, const Selector& selector);

}  // namespace rq
