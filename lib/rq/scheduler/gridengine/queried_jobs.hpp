// Telling the ledger's jobs among those that Grid Engine shows.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "rq/scheduler/gridengine/qstat.hpp"

namespace rq::gridengine {

/// The job's number, which the tasks of an array share. Empty while it is unknown.
std::string number_of(const JobRef& job);

/// Whether the details under the job's number are its own, since numbers are reused.
bool describes(const JobDetails& details, const JobRef& job);

/// The jobs of a query.
class QueriedJobs {
 public:
  explicit QueriedJobs(const std::vector<JobRef>& jobs);

  bool has_unanswered() const { return !unanswered_tokens_.empty(); }
  bool has_number(const std::string& number) const { return tokens_by_number_.contains(number); }
  bool holds(const Observation& job) const;
  /// It is one of them, and carries the token to prove it.
  bool was_submitted_by_rq(const Observation& job) const;

 private:
  std::map<std::string, std::string> tokens_by_number_;
  std::set<std::string> unanswered_tokens_;
};

}  // namespace rq::gridengine
