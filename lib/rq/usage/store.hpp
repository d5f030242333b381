// The queries that only the reports on usage and waste need.
#pragma once

#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "rq/ledger/ledger.hpp"
#include "rq/model/selector.hpp"
#include "rq/profile/profile.hpp"
#include "rq/usage/waste/waste.hpp"

namespace rq {

/// `labels` has the values of the labels that were asked for, and is valid during the visit.
using WasteVisitor =
    std::function<void(JobId job, const EndedAttempt& attempt, std::span<const std::string_view> labels)>;

/// Visits the attempts that ended in the range, job by job. `labels` are text columns of a job. The ledger is
/// held meanwhile, so `visit` must not print. After every few thousand jobs, and after the last, the ledger
/// is let go and `between_pages` is called.
void scan_ended(Ledger& ledger, const Profile& profile, const Selector& selector, TimeRange range,
                const Strings& labels, const WasteVisitor& visit,
                const std::function<void()>& between_pages = {});

/// The same for these jobs, in this order. One without such an attempt is visited once, with a run that has
/// no end.
void scan_ended_of(Ledger& ledger, const Profile& profile, std::span<const JobId> jobs, TimeRange range,
                   const Strings& labels, const WasteVisitor& visit);

/// Those that the scheduler started more often than the ledger has attempts for.
Count jobs_with_uncounted_runs(Ledger& ledger, const Selector& selector, TimeRange range);

/// The jobs that have had more than one attempt, ascending.
std::vector<JobId> jobs_run_again(Ledger& ledger);

}  // namespace rq
