// Brings the ledger up to date with the scheduler. All of these throw UnreachableError when it cannot be
// asked, and have then changed no job.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "rq/model/job.hpp"
#include "rq/site/site.hpp"

namespace rq {

struct SyncReport {
  /// The whole queue was listed; otherwise `poll_interval` held that back.
  bool listed = false;
  /// When the listing before this one began.
  std::optional<Instant> previous_listing;
  /// A source that did not answer.
  std::string warning;
  /// Listed jobs that belong to no tracked job.
  std::vector<Observation> untracked_jobs;
  /// Tracked jobs of which the scheduler said nothing. Their ids may be other jobs' by now.
  std::set<JobId> unlisted;
  /// What the scheduler said against holding or releasing jobs.
  std::string complaint;
};

/// Lists the queue if `poll_interval` allows, and otherwise only settles unanswered submissions.
SyncReport sync_site(const Site& site);

/// Gives back what dead processes had reserved, and looks up the submissions that had no answer.
void settle_submissions(const Site& site);

/// Asks about these jobs now, whatever `poll_interval` says, and cancels, holds or releases those that are
/// marked for it.
SyncReport look_up_jobs(const Site& site, std::vector<Job> jobs);

/// Takes those of the jobs that wait in a pack back into the ledger, as far as their agents agree in time.
void withdraw_tasks(const Site& site, std::vector<Job> jobs);

/// How the job is named to the scheduler. `submission` is null for a job that rq did not submit.
JobRef ref_of(const Job& job, const SubmissionRecord* submission);

}  // namespace rq
