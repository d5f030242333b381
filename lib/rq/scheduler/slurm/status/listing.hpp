// What squeue and sstat say about the present.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "rq/scheduler/types.hpp"

namespace rq::slurm {

/// A job that the controller still holds.
struct ListedJob {
  Observation job;
  /// The number that Slurm gave this very task.
  std::string raw_id;
  Count restarts = 0;
};

inline constexpr std::string_view listing_fields =
    "JobArrayID JobID State Reason SubmitTime EligibleTime StartTime EndTime TimeUsed TimeLimit NumCPUs "
    "MinCpus "
    "NumNodes tres-alloc tres-per-node tres-per-job tres-per-task RestartCnt exit_code NodeList UserName "
    "Account "
    "Partition Name Comment Command";

/// Reads `squeue --array` with listing_fields. Throws UnreachableError.
std::vector<ListedJob> read_listing(std::string_view output, std::string_view separator);

inline constexpr std::string_view sample_fields =
    "UserID State Reason Partition NumCPUs MinCpus NumNodes ArrayTaskID";

/// Reads squeue with sample_fields. Throws UnreachableError.
QueueSample read_queue_sample(std::string_view output, std::string_view separator, std::int64_t own_user_id);

/// Adds up the steps in sstat's "JobID|TRESUsageInTot" rows. `job_ids` maps the ids that sstat may print to
/// those that are wanted.
std::vector<LiveLoad> read_live_load(std::string_view output,
                                     const std::map<std::string, std::string>& job_ids);

}  // namespace rq::slurm
