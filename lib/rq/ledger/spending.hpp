// What budgets have spent. The ledger keeps a running total for each period, so that the answer does not take
// longer with every job of the month.
#pragma once

#include <array>
#include <functional>
#include <map>
#include <string>

#include "rq/ledger/ledger.hpp"
#include "rq/model/job.hpp"

namespace rq {

/// Each amount is multiplied by the seconds for which it was held.
struct Spent {
  double cores = 0;
  double gpus = 0;
  double charge = 0;
};

/// By queue, class, account and user.
using Spending = std::map<std::array<std::string, 4>, Spent>;

/// What the user's own jobs at the site have used from `since` until now. `period` names the running total,
/// which a writable ledger starts or moves along.
Spending spending_since(Ledger& ledger, const std::string& site, const std::string& period, Instant since,
                        Instant now);

/// The same for any range, added up afresh.
Spending spending_within(Ledger& ledger, const std::string& site, TimeRange range, Instant now);

/// Drops the running totals that start before then. They are made again when they are next needed.
void forget_spending(Ledger& ledger, Instant before);

bool has_running_totals(Ledger& ledger);
/// Adds the job's ended attempts to the running totals.
void add_spending(Ledger& ledger, JobId job);
/// Keeps the totals true while `change` alters the job's labels or attempts.
void keeping_spending(Ledger& ledger, JobId job, const std::function<void()>& change);

}  // namespace rq
