#include "rq/scheduler/gridengine/queried_jobs.hpp"

#include "rq/scheduler/common/identity.hpp"

namespace rq::gridengine {

std::string number_of(const JobRef& job) {
  return std::string(split_once(job.base_id.empty() ? job.job_id : job.base_id, '.').first);
}

bool describes(const JobDetails& details, const JobRef& job) {
  Observation seen{.submitted = details.submitted, .all_runs = true};
  read_labels(seen, details.name, details.account);
  return is_same_submission(job, seen);
}

QueriedJobs::QueriedJobs(const std::vector<JobRef>& jobs) {
  for (const JobRef& job : jobs) {
    if (number_of(job).empty()) {
      if (!job.token.empty()) unanswered_tokens_.insert(job.token);
    } else {
      tokens_by_number_[number_of(job)] = job.token;
    }
  }
}

bool QueriedJobs::holds(const Observation& job) const {
  return has_number(job.base_id) || unanswered_tokens_.contains(job.token);
}

bool QueriedJobs::was_submitted_by_rq(const Observation& job) const {
  const auto known = tokens_by_number_.find(job.base_id);
  if (known == tokens_by_number_.end()) return unanswered_tokens_.contains(job.token);
  return !job.token.empty() && known->second == job.token;
}

}  // namespace rq::gridengine
