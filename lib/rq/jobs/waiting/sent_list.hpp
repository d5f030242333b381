// A ledger that is restored from a backup has jobs as deferred that have been sent since. So the spool keeps
// a list of the submissions of jobs that had waited, from which the ledger catches up.
#pragma once

#include <vector>

#include "rq/model/job.hpp"
#include "rq/site/site.hpp"

namespace rq {

/// Call it in the transaction that records the scheduler's acceptance, when the jobs are saved.
void add_to_sent_list(const Site& site, const SubmissionRecord& submission);
/// The same for tasks that the ledger has in a pack. After a restore, those are put on hold.
void add_tasks_to_sent_list(const Site& site, const Path& pack_folder, const std::vector<const Job*>& tasks);

/// Gives each deferred job the oldest of its submissions that the ledger has missed. A job that was retried
/// has several, so call this again before deferred jobs are sent. The list does not say which queue a job
/// went to, so the jobs that it gives must be looked up before limits are counted.
std::vector<JobId> catch_up_with_sent_list(const Site& site);
/// Whether some job has more such submissions to come.
bool has_missed_sendings(const Site& site);

/// Drops the lines that are older than any backup that is likely to be restored.
void shorten_sent_list(const Site& site);

}  // namespace rq
