// What a record from a history or a dump means for the ledger. Records come in any order and any number of
// times, so a job only ever gains from one. Pure.
#pragma once

#include <string>
#include <vector>

#include "rq/model/job.hpp"
#include "rq/profile/profile.hpp"
#include "rq/scheduler/types.hpp"

namespace rq {

/// For a record with the job's scheduler id: whether it is that job, or another that was given the id.
bool is_record_of(const Job& job, const Observation& seen);
/// Whether it is that job's record again, with its local times read in another zone.
bool is_shifted_record_of(const Job& job, const Observation& seen);

/// The runs of the job's latest submission as a scheduler's record has them, so one that goes on has no end.
std::vector<Run> known_runs(const Job& job, const std::vector<Attempt>& attempts);

/// A job with no attempts yet, for merge_record() to complete. The record must have a span.
Job job_from_record(const Observation& seen, const std::string& site, const Profile& profile);

/// Adds what the record knows and the job does not. With `tracked_at`, passes follow the job from then on,
/// unless it has ended. Otherwise it is settled, and a run that has not ended stops where it was seen.
void merge_record(Job& job, std::vector<Attempt>& attempts, Observation seen, const Profile& profile,
                  std::optional<Instant> tracked_at);

}  // namespace rq
