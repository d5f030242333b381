// The script that the scheduler runs around each job.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "rq/scheduler/scheduler.hpp"

namespace rq {

/// What a job is told when it starts. An update replaces all of it.
struct JobSetting {
  /// Gives RQ_CORES, RQ_MEM_MB, RQ_GPUS, RQ_NODES and RQ_TIME_S; those that are unknown are unset.
  Grant grant;
  std::map<std::string, std::string> variables;
  /// Shell commands, run in the wrapper's own shell after the variables are set.
  std::string prologue;
  /// Shell commands, run in this order once the job has ended, each in a subshell of the prologue's shell.
  Strings epilogues;

  bool operator==(const JobSetting&) const = default;
};

struct WrappedTask {
  /// RQ_ID.
  std::int64_t id = 0;
  /// Its index in the scheduler's array, if the submission is one.
  std::optional<Count> array_index;
  /// RQ_INDEX.
  std::optional<Count> ordinal;
  /// A task of the user's own array that goes out alone: the scheduler's index variable is set to this.
  std::optional<Count> own_index;
  /// Run as it is, without a shell.
  Strings argv;
  /// A literal path for both output streams, where the tasks of one array each name their own.
  std::string output;
  JobSetting setting;
  /// RQ_ATTEMPT.
  Count attempt = 1;
  /// RQ_ATTEMPT also counts the starts that the scheduler makes by itself, in a file of the task's own.
  bool counts_starts = false;
  /// Words to put before `argv`. If the node lacks their program, the task runs without them.
  Strings agent;
};

struct WrapperPlan {
  std::vector<WrappedTask> tasks;
  /// Submission::folder. The wrapper looks there for updates, and leaves its records there.
  Path folder;
  /// Files that must be visible before the job can start. A file server may show them late.
  std::vector<Path> needed_files;
  /// Stay beside the job and leave a run record, rather than become the job.
  bool record = false;
  /// As Submission::appends.
  bool appends = false;
  /// Set `age_variable`.
  bool tells_age = false;
};

/// The seconds that the job had run when the wrapper started its command.
inline constexpr const char* age_variable = "RQ_AGE_S";

/// "NAME=value" for the grant and the variables. Throws InputError.
Strings setting_variables(const JobSetting& setting);

/// A bash script that runs its arguments between the setting's prologue and epilogues, for a task of a pack.
std::string task_wrapper(const JobSetting& setting);

/// For Submission::body.
std::string wrapper_body(const WrapperPlan& plan, const Traits& traits);

/// Makes the jobs with these ids, if they have not started yet, start with `setting`.
void publish_setting(const Path& folder, std::span<const std::int64_t> ids, const JobSetting& setting);

/// A run as the wrapper recorded it.
struct RecordedRun {
  /// Without an end, `elapsed` reaches to the last heartbeat. With one, the state is `completed` or `failed`.
  Run run;
  /// The wrapper was sent a signal that ends jobs, as at a time limit or a cancellation.
  bool signalled = false;
};

/// How often a recording wrapper shows that it is alive.
inline constexpr Seconds record_heartbeat = 30s;

/// The runs recorded in a submission's folder, by ledger id, oldest first. Damaged records are left out.
std::map<std::int64_t, std::vector<RecordedRun>> read_run_records(const Path& folder);

}  // namespace rq
