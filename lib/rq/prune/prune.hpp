// Drops old jobs from the ledger, and keeps their daily totals.
#pragma once

#include <functional>
#include <string>

#include "rq/ledger/ledger.hpp"
#include "rq/profile/profile.hpp"
#include "rq/table/columns.hpp"
#include "rq/table/progress.hpp"

namespace rq {

struct PruneResult {
  Instant until;
  Count dropped = 0;
  /// Of those, the jobs whose key kept the same work from being submitted again.
  Count with_keys = 0;
  /// Jobs from before `until` that are unfinished, or that an unfinished one needs.
  Count kept = 0;
  /// Empty if there was nothing to drop.
  std::string backup;
  /// Why the file could not be made smaller, if it could not.
  std::string warning;
};

/// Throws InputError if `until` is in the future, or in the current period of one of the profile's budgets.
void check_prune_time(const Profile& profile, Instant until, Instant now);

/// What prune() would do.
PruneResult preview_prune(Ledger& ledger, Instant until);

/// Drops the jobs that ended before `until`, and counts them. It works in short transactions, each of which
/// leaves every sum as it was. `on_progress` gets the count so far.
Count drop_old_jobs(Ledger& ledger, Instant until, Instant now,
                    const std::function<void(Count)>& on_progress);

/// The same after a backup, and then makes the file smaller.
PruneResult prune(Ledger& ledger, Instant until, Instant now, const ProgressStarter& start_stage);

Columns<PruneResult> prune_columns();

}  // namespace rq
