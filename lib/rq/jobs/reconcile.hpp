// What the scheduler's word, or its silence, means for one job. Pure.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "rq/model/job.hpp"
#include "rq/profile/profile.hpp"
#include "rq/scheduler/script/wrapper.hpp"

namespace rq {

struct Evidence {
  /// Null if the scheduler did not list the job.
  const Observation* seen = nullptr;
  /// The scheduler answered in full, so silence means that it does not know the job.
  bool complete = true;
  std::span<const RecordedRun> records;
  /// What the agent has measured; see measured_runs().
  std::span<const Run> measured;
  /// Null for a job that rq did not submit.
  const SubmissionRecord* submission = nullptr;
  /// When the query began, and when the last listing before it did.
  Instant now;
  std::optional<Instant> previous_listing;
  /// If its submission never arrived, it goes back to wait in the ledger.
  bool may_wait = false;
};

/// Brings a job and its attempts up to date. Attempts of its earlier submissions stay as they are.
void reconcile(Job& job, std::vector<Attempt>& attempts, const Evidence& evidence, const Profile& profile);

/// Takes over the size and partition that the scheduler holds, where they differ by more than its rounding.
void take_held_size(Job& job, const Observation& seen, const Profile& profile);

}  // namespace rq
