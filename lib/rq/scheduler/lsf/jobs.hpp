// What bjobs says about jobs.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "rq/scheduler/lsf/requirement.hpp"

namespace rq::lsf {

/// One record of `-o ... -json`, by upper-case field name.
struct Row {
  std::map<std::string, std::string, std::less<>> fields;

  /// Empty if absent or unset.
  std::string_view text(std::string_view field) const;
};

/// Nothing unless the output is a whole JSON listing.
std::optional<std::vector<Row>> read_rows(std::string_view output);

/// The fields that the functions below read.
inline constexpr std::string_view job_fields =
    "jobid jobindex stat user queue job_name job_description proj_name exit_code exit_reason pend_reason "
    "nreq_slot nalloc_slot nexec_host run_time cpu_used mem max_mem runtimelimit submit_time start_time "
    "finish_time combined_resreq max_req_proc exec_host estimated_start_time";
inline constexpr std::string_view sample_fields = "stat user queue nreq_slot nalloc_slot pend_reason";

/// Nothing for a row that is about no job. Time stamps may lack the year, and are then the latest before
/// `now`.
std::optional<Observation> observation_of(const Row& job, const Dialect& dialect, Instant now);

/// Nothing unless the job runs and has been measured.
std::optional<LiveLoad> load_of(const Row& job);

QueueSample sample_of(const std::vector<Row>& jobs, std::string_view user);

}  // namespace rq::lsf
