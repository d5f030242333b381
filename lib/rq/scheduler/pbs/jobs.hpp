// What the job records of PBS and Torque mean.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "rq/scheduler/pbs/record.hpp"
#include "rq/scheduler/types.hpp"

namespace rq::pbs {

/// The job variable that carries a submission's token.
inline constexpr std::string_view token_variable = "RQ_SUBMISSION";

/// "12.server", "12[].server" or "12[3].server".
struct JobId {
  std::string number;
  bool in_array = false;
  std::optional<Count> index;
  /// With its dot.
  std::string server;

  static std::optional<JobId> parse(std::string_view text);
  bool is_whole_array() const { return in_array && !index; }
  std::string base_id() const { return number + (in_array ? "[]" : "") + server; }
};

/// The id of the job or of its array; empty if there is none yet. An adopted job has only its own.
std::string base_id_of(const JobRef& job);

struct JobDialect {
  Product product = Product::pbs;
  std::string gpu_resource = "ngpus";

  /// The resource by which a queue bounds a job's cores.
  std::string cores_resource() const { return product == Product::pbs ? "ncpus" : "procct"; }
};

/// One job or task; nothing for a whole array, or where the record proves nothing. `array` is a task's
/// parent.
std::optional<Observation> observation_of(const Record& job, const JobDialect& dialect,
                                          const Record* array = nullptr);

std::vector<Observation> observations_of(const std::vector<Record>& jobs, const JobDialect& dialect);

QueueSample sample_of(const std::vector<Record>& jobs, const JobDialect& dialect, std::string_view user);

/// Adds those that run, and those that wait for room.
void add_jobs(ClusterSnapshot& snapshot, const std::vector<Record>& jobs, const JobDialect& dialect);

/// For Backend::explain_wait.
WaitCause explain_wait(std::string_view comment);

}  // namespace rq::pbs
