#pragma once

#include <map>
#include <optional>
#include <string>

#include "rq/ledger/ledger.hpp"
#include "rq/model/job.hpp"

namespace rq {

/// Sets its id.
void insert_submission(Ledger& ledger, SubmissionRecord& submission);
/// Writes its status, scheduler id, deadline and message.
void save_submission(Ledger& ledger, const SubmissionRecord& submission);
std::optional<SubmissionRecord> find_submission(Ledger& ledger, SubmissionId id);
std::optional<SubmissionRecord> find_submission_by_token(Ledger& ledger, const std::string& token);
/// The latest submissions of the site's tracked jobs.
std::map<SubmissionId, SubmissionRecord> tracked_submissions(Ledger& ledger, const std::string& site);
/// Moves the deadline of those from `first` on that `owner` has reserved and not yet sent.
void extend_reservations(Ledger& ledger, const std::string& owner, SubmissionId first, Instant deadline);
/// Whether a job of it is still tracked, or ended after `since`. Empty for a token that the ledger lacks.
std::optional<bool> submission_is_needed(Ledger& ledger, const std::string& token, Instant since);

/// Whether a job ran as this task of the submission, and has since gone on to another attempt that has not
/// ended.
bool has_been_left(Ledger& ledger, SubmissionId id, std::optional<Count> task_index);

/// Its output and error are patterns, as Scheduler::files_of() gives them.
void save_submission_files(Ledger& ledger, SubmissionId id, const JobFiles& files);
JobFiles submission_files(Ledger& ledger, SubmissionId id);

/// The highest id up to which every call to the scheduler has been made, or never will be.
SubmissionId last_sent_submission(Ledger& ledger, Instant now);

}  // namespace rq
