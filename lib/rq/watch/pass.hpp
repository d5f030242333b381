// One rq-watch pass: bring the ledger up to date, and then act on it.
#pragma once

#include <string>

#include "rq/jobs/dispatcher.hpp"
#include "rq/jobs/sync.hpp"
#include "rq/pools/tend.hpp"

namespace rq {

struct PassReport {
  /// The queue was listed; otherwise `poll_interval` held that back, or the scheduler did not answer.
  bool listed = false;
  /// Why the scheduler did not answer. The pass then sent nothing.
  std::string unreachable;
  /// Lesser faults, such as accounting that is down.
  Strings warnings;
  /// Deferred jobs that were sent or, in a dry run, would be.
  Count released = 0;
  PoolsReport pools;
};

enum class PassScope {
  /// What it takes for jobs to get to their end.
  jobs,
  /// Pools and samples too.
  everything,
};

/// In a dry-run session it asks the scheduler nothing, and goes by the ledger as it is.
PassReport run_pass(Session& session, PassScope scope);

}  // namespace rq
