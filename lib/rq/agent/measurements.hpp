// What the ledger and people get from the agent's samples.
#pragma once

#include <map>
#include <span>
#include <vector>

#include "rq/agent/messages.hpp"
#include "rq/site/profile_sites.hpp"

namespace rq {

/// A run for each start in one job's records, with its use as far as it was sampled.
std::vector<Run> measured_runs(const std::vector<AgentRecord>& records);

/// Lays the measurement that belongs to this ended run over the scheduler's figures, where it has seen all of
/// the job.
void take_measurement(Run& run, std::span<const Run> measured);

/// The records of a job's latest run, from its start. None if it is not measured, or they are gone.
std::vector<AgentRecord> latest_samples(Ledger& ledger, const Job& job);

/// The last whole sample in the file of a job that is in no pack.
std::optional<AgentRecord> last_sample(const Path& records);

/// Raises `gpu_idle`, once for each attempt.
void check_gpu_use(const Site& site, const Job& job, const AgentRecord& sample);

/// What a pass reads of the jobs that are in no pack, before its transaction.
class Measurements {
 public:
  /// `job` must outlive this object. The other two may be null.
  void read(const Job& job, const SubmissionRecord* submission, const Observation* seen);
  /// None while the scheduler lists the job as unfinished.
  std::span<const Run> runs_of(JobId job) const;
  void check_gpus(ProfileSites& sites) const;

 private:
  std::map<JobId, std::vector<Run>> runs_;
  std::vector<std::pair<const Job*, AgentRecord>> latest_;
};

}  // namespace rq
