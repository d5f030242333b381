// The scheduler job in which rq-watch --as-job runs. It is no job of the ledger, since a limit that it
// counted against could keep the work that it is to send from ever going.
#pragma once

#include <optional>
#include <string>

#include "rq/site/site.hpp"

namespace rq {

/// Also the class that sizes it, if the profile has one of just that name.
inline constexpr const char* watcher_job_name = "rq-watch";
/// The job finds its token in this variable.
inline constexpr const char* watcher_token_variable = "RQ_WATCHER_TOKEN";

/// Where a watcher of either kind writes its events and faults.
Path watcher_log(const Site& site);
/// rq-watch with this flag, and with the site's profile and ledger.
Strings watcher_command(const Site& site, const std::string& flag);

/// The one that has been queued and has not begun to watch.
struct QueuedWatcher {
  JobRef job;
  /// When the scheduler was last known to have it.
  Instant confirmed;
};
std::optional<QueuedWatcher> queued_watcher(const Site& site);

/// Sends one, to start when the job with the id `after` has ended, if that is given. Throws Error if it fits
/// no queue.
SubmitAnswer queue_watcher(const Site& site, const std::string& after = "");
/// Asks the scheduler, and forgets a job that it no longer has.
bool is_still_queued(const Site& site, const QueuedWatcher& queued);
/// From now on nobody watches until it starts, so it is an alarm if that takes long.
void expect_queued_watcher(const Site& site);
void forget_queued_watcher(const Site& site);

}  // namespace rq
