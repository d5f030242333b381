// Asks the scheduler for planned changes, and stores what it really holds afterwards.
#pragma once

#include <span>
#include <string>

#include "rq/jobs/update/outcome.hpp"
#include "rq/scheduler/script/wrapper.hpp"
#include "rq/site/site.hpp"

namespace rq {

/// A change for which the ledger has reserved room.
struct PendingChange {
  /// The job's place among the outcomes.
  std::size_t outcome = 0;
  JobSetting setting;
  Change change;
  JobRef ref;
  /// What the scheduler said against the call that it was in.
  std::string complaint;
};

/// Each outcome comes in with the job as planned, and is left with the job as it is.
void send_and_read_back(const Site& site, Instant now, std::span<PendingChange> changes,
                        std::span<UpdateOutcome> outcomes);

}  // namespace rq
