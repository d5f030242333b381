#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "rq/model/job.hpp"
#include "rq/site/site.hpp"

namespace rq {

struct WaitOptions {
  std::optional<Seconds> timeout;
  /// Opens the site afresh, which is tried before each pass for as long as it has an outage().
  std::function<Site()> reopen;
  /// Called a few times a second, if it is given.
  std::function<void()> meanwhile;
};

struct WaitResult {
  Count failures = 0;
  /// The first few of the jobs that did not succeed.
  std::vector<Job> first_failures;
};

/// Tells whoever waits of jobs that may not start until the user acts. It reads the events after
/// `last_event`, and moves that past them.
void note_blocked_jobs(const Site& site, std::int64_t& last_event);

/// Makes passes until the jobs have ended. Throws UnreachableError when the scheduler stays silent for ten
/// times `command_timeout`, and Error when the timeout runs out.
WaitResult wait_for_jobs(Site& site, const std::vector<JobId>& ids, const WaitOptions& options = {});

}  // namespace rq
