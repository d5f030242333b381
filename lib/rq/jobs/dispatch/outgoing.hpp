#pragma once

#include <memory>
#include <optional>

#include "rq/base/error.hpp"
#include "rq/jobs/spec.hpp"
#include "rq/model/job.hpp"
#include "rq/plan/placeholders.hpp"
#include "rq/plan/planner.hpp"
#include "rq/scheduler/script/wrapper.hpp"

namespace rq {

struct Parents;

/// What the Dispatcher decided to do with a job.
enum class Decision {
  /// OutgoingJob::sent says how that went.
  send,
  /// Its key belongs to an earlier job, which `job` now is; or another process has dealt with it.
  existing,
  deferred,
  /// It was deferred, and is a task of a pack now.
  packed,
  cancelled,
  full,
  no_fit,
  /// Within a pass: it is planned again once other jobs have tried an obstacle in its way, or a snapshot has
  /// been taken.
  undecided,
};

/// A job on its way to the scheduler, and what has become of it so far.
struct OutgoingJob {
  /// A new one has only its name, key and pool filled in. It has an id once it is in the ledger.
  Job job;
  JobSpec spec;
  /// Its row in a batch, from 1.
  Count row = 1;
  /// Set once it is to be sent.
  SentSize size_to_send;
  AgentOptions agent;
  /// As Placement::fallback.
  const Queue* fallback = nullptr;
  /// For a task of a new array: how many of those may run at once.
  Count copies = 1;
  /// It is submitted on hold.
  bool goes_held = false;
  /// For a new job; null if it waits for none.
  std::shared_ptr<const Parents> parents;
  /// It was in the ledger before this command or pass.
  bool has_waited = false;
  /// The line that it joins if its queue will not take it.
  LineId line = unsorted_line;
  /// It waits since it is too large in this measure, so smaller jobs may pass it.
  std::optional<Measure> too_large;

  Decision decision = Decision::no_fit;
  SendStatus sent = SendStatus::reserved;
  Strings reasons;

  bool was(SendStatus status) const { return decision == Decision::send && sent == status; }
  /// Whether there is a job, or may be one, whose id is worth printing.
  bool has_job() const { return exit_status() == Exit::done || was(SendStatus::unknown); }
  Exit exit_status() const;
  /// It gets no further, or no retry, unless rq-watch makes passes.
  bool needs_passes() const {
    return has_job() && !is_final(job.state) &&
           (job.state == State::deferred || job.may_run_again() || job.pack);
  }

  /// For a job that was to be sent and certainly is not; `job` is as the ledger now has it.
  void note_unsent(std::string why, SendStatus status = SendStatus::not_sent);
};

Count priority_of(const ResolvedRequest& resolved);

/// Sets how often a job that starts out may be retried and continued.
void allow_further_runs(Job& job, const JobSpec& spec, const ResolvedRequest& resolved);

/// What the agent is to do for the job. Throws InputError for a warning that cannot be given.
AgentOptions agent_options_of(const JobSpec& spec, const ResolvedRequest& resolved);

/// Writes what was asked for and what was granted into the job.
void apply_plan(Job& job, const ResolvedRequest& resolved, const Placement& placement);

/// The size that a job's variables and directives speak of: what it may use of its grant.
Placeholders size_as_told(const ResolvedRequest& resolved, const Queue* queue, const Grant& grant);

/// What the job is told when it starts.
JobSetting setting_of(const ResolvedRequest& resolved, const Queue* queue, const Grant& grant,
                      const JobSpec& spec);

/// The directives of the queue and then of the classes, as the profile has them.
Strings written_directives(const ResolvedRequest& resolved, const Queue& queue);

}  // namespace rq
