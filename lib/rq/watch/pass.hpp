// One rq-watch pass: bring the ledger up to date, and then act on it.
#pragma once

#include <string>

#include "rq/pools/tend.hpp"
#include "rq/site/site.hpp"

namespace rq {

struct PassReport {
  /// The queue was listed; otherwise `poll_interval` held that back, or the scheduler did not answer.
  bool listed = false;
  /// Why the scheduler did not answer, or the site's outage(). The pass then sent nothing.
  std::string unreachable;
  /// Lesser faults, such as accounting that is down.
  Strings warnings;
  /// One source of the jobs' states, such as accounting, did not answer.
  bool partly_answered = false;
  /// Deferred jobs that were sent.
  Count released = 0;
  PoolsReport pools;
};

enum class PassScope {
  /// What it takes for jobs to get to their end.
  jobs,
  /// Pools and samples too.
  everything,
};

PassReport run_pass(const Site& site, PassScope scope, const DemandSource& demand = ask_demand);

}  // namespace rq
