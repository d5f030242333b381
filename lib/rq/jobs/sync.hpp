// Brings the ledger up to date with the scheduler. All of these throw UnreachableError when it cannot be
// asked, and have then changed no job.
#pragma once

#include <optional>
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
};

/// Lists the queue if `poll_interval` allows, and otherwise only settles unanswered submissions.
SyncReport sync_site(const Site& site);

/// Gives back what dead processes had reserved, and looks up the submissions that had no answer.
void settle_submissions(const Site& site);

/// Asks about these jobs now, whatever `poll_interval` says, and cancels those that are to be cancelled.
void look_up_jobs(const Site& site, std::vector<Job> jobs);

JobRef ref_of(const Job& job, const SubmissionRecord* submission);

/// What `status` says of each of `jobs`, or null. An id is trusted only with the right token or time.
std::vector<const Observation*> match_observations(const std::vector<JobRef>& jobs, const Status& status);

/// For a job whose submission certainly made no job: it waits again if it may, and is otherwise rejected.
void give_back(Job& job, bool may_wait, const std::string& reason, Instant now);

/// "job 7 (align) ended: failed, exit status 3".
std::string describe_end(const Job& job);

/// Notes a job's bad end for whoever is to be told.
void report_end(Ledger& ledger, const Job& job, Instant now);

}  // namespace rq
