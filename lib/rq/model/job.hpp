// The three things that the ledger keeps: jobs, the submissions that sent them, and their attempts.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "rq/model/footprint.hpp"
#include "rq/model/reason.hpp"
#include "rq/model/resources.hpp"
#include "rq/model/run.hpp"

namespace rq {

using JobId = std::int64_t;
using SubmissionId = std::int64_t;
using ScriptId = std::int64_t;

/// Deferred jobs that are alike stand in one line, and a pass reads each line only as far as it moves. An id
/// is a Fingerprint of what they have in common, or one of these two.
using LineId = std::int64_t;
/// For jobs that no pass has looked at since they last changed.
inline constexpr LineId unsorted_line = 0;
/// For jobs whose parents have ended, and whose input is still to be measured.
inline constexpr LineId unmeasured_line = 1;

/// Job::pool of a pack: an allocation in which the agent runs other jobs, its tasks.
inline constexpr const char* pack_pool = "(pack)";

enum class JobSource {
  rq,
  /// The user's own, submitted by another tool.
  imported,
  /// Somebody else's. It stays out of limits and sizing.
  others,
};

struct Job {
  JobId id = 0;
  /// Rises with each change, so that what was learned from an older row is not written over a newer one.
  Count version = 0;
  std::string site;
  JobSource source = JobSource::rq;
  GuardedState state;
  /// There is nothing more to ask the scheduler. A settled job holds nothing, whatever its state.
  bool settled = false;
  Reason reason;
  std::optional<int> exit_code;

  std::string name;
  std::string job_class;
  std::string user;
  std::string pool;
  std::string key;
  /// Tells apart the jobs that were submitted under one key. Empty once the job has given the key up.
  std::optional<Count> key_part;
  std::optional<Bytes> input;
  /// Per node and before the margin: `cores`, `mem`, `gpus`, `nodes` and `time`.
  Size requested;
  Origins origins;

  /// Empty for a job that has not been placed.
  std::optional<Grant> grant;
  Footprint footprint;
  std::string queue;
  std::string partition;
  std::string account;
  std::string qos;
  /// The class revision that sized it.
  std::optional<std::int64_t> revision;

  /// The latest submission, and the scheduler's id for this job of it.
  std::optional<SubmissionId> submission;
  std::optional<Count> task_index;
  std::string job_id;
  /// For a task, which has no submission: its pack, in which `task_index` is its ticket. 0 in a copy from
  /// another ledger.
  std::optional<JobId> pack;

  Instant submitted;
  std::optional<Instant> eligible;
  /// The scheduler's estimate, while the job is pending.
  std::optional<Instant> expected_start;
  /// Of the latest attempt.
  std::optional<Instant> started;
  std::optional<Instant> ended;
  Count attempts = 0;
  Count retries_left = 0;
  Count continues_left = 0;
  /// How long before its time limit it gets the signal of --warn.
  std::optional<Seconds> warning_lead;

  bool cancel_requested = false;
  /// True if it is to be held, and false if it is to be released, until the scheduler has been told. A
  /// deferred job stays in the ledger for as long as this is true.
  std::optional<bool> wants_hold;
  /// Set while the scheduler does not list a job that it should, with the last listing before that.
  std::optional<Instant> missing_since;
  std::optional<Instant> last_seen;
  /// Set while an update is under way; `footprint` is then the larger of old and new.
  std::optional<Instant> update_deadline;
  std::string update_queue;

  /// A name that it shares with the jobs of the same command.
  std::string bundle;
  /// As Site::profile_file(), when it was submitted.
  std::string profile;
  std::optional<ScriptId> script;
  /// For a job that may be sent later: the file in the spool that has its environment.
  std::string environment;
  /// A name that it shares with the jobs that wait for the same parents; empty if it has none.
  std::string gate;
  /// Among deferred jobs, the highest goes first.
  Count priority = 0;
  LineId line = unsorted_line;
  /// The directives of its queue and class that it was sent with; see jobs/update/directives.hpp.
  std::string sent_directives;
  /// Its JobSpec; see jobs/spec.hpp.
  std::string encoded_spec;

  bool is_pack() const { return pool == pack_pool; }
  bool may_run_again() const { return retries_left > 0 || continues_left > 0; }
  bool operator==(const Job&) const = default;
};

/// Where a job runs and writes. Empty is unknown.
struct JobFiles {
  std::string directory;
  std::string output;
  /// Empty if it is the same file.
  std::string error;

  bool operator==(const JobFiles&) const = default;
};

/// One run of a job. Its `run` has the grant filled in where the scheduler did not say what it billed.
struct Attempt {
  Run run;
  /// When `run.elapsed` was true.
  Instant seen;
  std::string queue;
  std::optional<Seconds> time_limit;
  double hourly_charge = 0;
  std::optional<SubmissionId> submission;
  std::optional<Count> task_index;
  /// As in JobFiles, and absolute.
  std::string output;
  std::string error;
  /// The job went on from where this one stopped, so its time was not lost.
  bool is_continued = false;

  Seconds elapsed_at(Instant now) const { return run.elapsed + (run.ended || now < seen ? 0s : now - seen); }
  bool operator==(const Attempt&) const = default;
};

/// How far one call to the scheduler has come.
enum class SendStatus {
  /// Its jobs are counted, and the call has certainly not been made.
  reserved,
  sending,
  accepted,
  /// The scheduler said no, so there is no job.
  refused,
  /// The request certainly never reached the scheduler, so there is no job.
  not_sent,
  /// The call ended without an answer that rq recognises, so there may be a job.
  unknown,
};

/// One call to the scheduler.
struct SubmissionRecord {
  SubmissionId id = 0;
  std::string site;
  std::string token;
  SendStatus status = SendStatus::reserved;
  std::string base_id;
  Instant created;
  /// By then its owner has made the call, or never will.
  Instant deadline;
  /// See os::process_identity().
  std::string owner;
  /// Its jobs leave run records.
  bool recorded = false;
  std::string message;
  /// The name that the scheduler was given for its jobs.
  std::string name;
  /// The folder with its jobs' measurements; empty if none of them is measured.
  std::string measured_in;
};

}  // namespace rq
