#include "rq/usage/gaps.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "rq/ledger/daily_totals.hpp"
#include "rq/usage/store.hpp"

namespace rq {

Strings gaps_in(Ledger& ledger, const Scope& scope, PrunedJobs pruned) {
  Strings gaps;
  if (const Count jobs = jobs_with_uncounted_runs(ledger, scope.selector, scope.range); jobs > 0) {
    gaps.push_back(
        fmt::format("the scheduler reran {} without rq seeing every run, so the true use may be higher",
                    counted(jobs, "job")));
  }
  const bool selects_what_totals_lack = std::ranges::any_of(
      scope.selector.terms,
      [](const Selector::Term& term) { return has({"name", "key", "job_id", "workflow"}, term.key); });
  if (!scope.selector.ids.empty() || (pruned == PrunedJobs::counted && !selects_what_totals_lack))
    return gaps;
  if (const auto until = pruned_until(ledger, scope.range))
    gaps.push_back(fmt::format("jobs that ended before {} were pruned, and only their daily totals are left",
                               format_instant(*until)));
  return gaps;
}

}  // namespace rq
