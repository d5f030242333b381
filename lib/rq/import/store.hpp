// What an import asks in order to tell the jobs that the ledger has from new ones.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "rq/ledger/ledger.hpp"
#include "rq/model/job.hpp"

namespace rq {

/// One of rq's own calls to the scheduler.
struct OwnSubmission {
  SubmissionId id = 0;
  /// The call was made within this.
  TimeRange span;
};

bool has_submissions(Ledger& ledger);
/// The site's submissions that the scheduler accepted under this id.
std::vector<OwnSubmission> accepted_submissions(Ledger& ledger, const std::string& site,
                                                const std::string& base_id);
/// Those that may have made a job of this name, but never had an answer.
std::vector<OwnSubmission> unanswered_submissions(Ledger& ledger, const std::string& site,
                                                  const std::string& name);
/// The job that a submission sent with this index, even if it has been sent again since.
std::optional<JobId> job_sent_by(Ledger& ledger, SubmissionId submission, const std::string& job_id,
                                 std::optional<Count> index);

std::optional<Instant> adopted_until(Ledger& ledger, const std::string& site);
void record_adoption(Ledger& ledger, const std::string& site, Instant until);

}  // namespace rq
