// Which files a job writes. The ledger has patterns for each submission, and real paths for each attempt.
#pragma once

#include <string>
#include <vector>

#include "rq/ledger/ledger.hpp"
#include "rq/model/job.hpp"

namespace rq {

/// What is known of a task only once it has started.
struct TaskStart {
  /// As in Observation.
  std::string_view task_number;
  /// As in Run.
  std::string_view node;
};

/// Absolute paths. One that depends on something unknown is empty.
JobFiles expand_files(const JobFiles& patterns, const Job& job, TaskStart start);
/// The same for the job's latest submission, whose `patterns` these are.
JobFiles files_in_submission(Ledger& ledger, const Job& job, const JobFiles& patterns, TaskStart start = {});

/// Those of its latest attempt or, if it has been sent since, those that it will have.
JobFiles latest_files(Ledger& ledger, const Job& job, const std::vector<Attempt>& attempts);

}  // namespace rq
