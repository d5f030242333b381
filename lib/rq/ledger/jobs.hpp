#pragma once

#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "rq/ledger/attempts.hpp"
#include "rq/ledger/ledger.hpp"
#include "rq/model/job.hpp"
#include "rq/model/selector.hpp"

namespace rq {

/// Sets the job's id.
void insert_job(Ledger& ledger, Job& job);
/// The same for many, with their attempts, in half the time. Call it inside a transaction.
void insert_jobs(Ledger& ledger, std::span<JobWithAttempts* const> jobs);
/// Writes the job unless its row has changed since it was read, and then raises its version.
bool save_job(Ledger& ledger, Job& job);
/// The same for a job of which only the state and the scheduler's id have changed.
bool save_acceptance(Ledger& ledger, Job& job);
/// With its attempts and changes. Running totals for budgets are left to the caller.
void delete_job(Ledger& ledger, JobId id);
/// The id that the next job will get.
JobId next_job_id(Ledger& ledger);

bool is_unfinished(Ledger& ledger, JobId id);
Count job_version(Ledger& ledger, JobId id);
std::optional<Job> find_job(Ledger& ledger, JobId id);
/// For a job that the command has read before. Throws Error if it has been pruned since.
Job existing_job(Ledger& ledger, JobId id);
std::optional<Job> find_job_by_key(Ledger& ledger, const std::string& site, const std::string& key,
                                   Count part);
/// The lowest among the jobs that hold this key.
std::optional<Count> first_key_part(Ledger& ledger, const std::string& site, const std::string& key);
/// The site's jobs that the scheduler knew by this id. Ids are reused, so there may be several.
std::vector<Job> find_jobs_by_scheduler_id(Ledger& ledger, const std::string& site,
                                           const std::string& job_id);
std::vector<Job> jobs_of_submission(Ledger& ledger, SubmissionId submission);

/// The site's jobs that the scheduler has, or may still have something to say about, oldest first, and
/// without their specs: saving one leaves its spec as it is.
std::vector<Job> tracked_jobs(Ledger& ledger, const std::string& site);
/// Those of them whose submission has had no answer.
std::vector<Job> unconfirmed_jobs(Ledger& ledger, const std::string& site);
/// `recalled` tasks are those that are to be cancelled or held.
enum class TaskChoice { all, running, recalled };
/// Without their specs.
std::vector<Job> unfinished_tasks(Ledger& ledger, const Job& pack, TaskChoice choice);
std::vector<Job> jobs_at_gate(Ledger& ledger, const std::string& gate, State state);

/// The next jobs by id, without their specs.
std::vector<Job> jobs_after(Ledger& ledger, JobId after, Count most);
/// Oldest first.
std::vector<Job> selected_jobs(Ledger& ledger, const Selector& selector);
/// The selected jobs that have not ended, oldest first.
std::vector<Job> live_jobs(Ledger& ledger, const Selector& selector);
/// The ids of the selected jobs. Throws InputError if it names an id that the ledger lacks.
std::vector<JobId> selected_ids(Ledger& ledger, const Selector& selector);
bool has_selected_job(Ledger& ledger, const Selector& selector);
std::map<State, Count> count_by_state(Ledger& ledger, const Selector& selector);

/// Visits the selected jobs that waited or ran in the range, oldest first, with their attempts. The ledger is
/// not held while `visit` runs, so it may print.
void visit_jobs(Ledger& ledger, const Selector& selector, TimeRange range,
                const std::function<void(const Job&, const std::vector<Attempt>&)>& visit);

/// The bundle and encoded spec of each task of a throttled array that the scheduler has, or may have.
std::vector<std::pair<std::string, std::string>> throttled_specs(Ledger& ledger, const std::string& site);

/// A job that ended after `ended_since` counts while accounting still has more to say of it.
bool has_unfinished_jobs(Ledger& ledger, const std::string& site, Instant ended_since = distant_future);

const char* name_of(JobSource source);

}  // namespace rq
