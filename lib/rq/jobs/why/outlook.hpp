// Tells "not yet" from "never" for jobs that the scheduler holds and does not start.
#pragma once

#include <optional>
#include <string>

#include "rq/model/job.hpp"
#include "rq/site/site.hpp"

namespace rq {

struct Outlook {
  bool never = false;
  /// The site's rule or bound that the job breaks, where that was found.
  std::string rule;
  /// The flags of an --update that would help.
  std::string fix;
  /// The maintenance that has to end before the job can start.
  std::optional<TimeRange> maintenance;
};

/// Part of a pass. It looks into the jobs whose reasons may be lasting, against what the scheduler says of
/// its queues and rules, and raises an event for those that can never start.
void review_waits(const Site& site);

/// Nothing if no pass has looked at the job as it is now.
std::optional<Outlook> stored_outlook(Ledger& ledger, const Job& job, Instant now);

}  // namespace rq
