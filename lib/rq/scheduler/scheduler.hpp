#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "rq/base/error.hpp"
#include "rq/input/text_reader.hpp"
#include "rq/scheduler/types.hpp"

namespace rq {

/// How a scheduler differs, in terms that the rest of rq can act on without knowing which one it is.
struct Traits {
  /// The variable that holds an array task's index inside the job.
  std::string index_variable;
  /// Bash for the job's total of billed cores inside the job, such as "$NSLOTS". Empty: the grant.
  std::string cores_expression;
  /// The lowest index that an array may have.
  Count first_index = 0;
  /// The fewest and, unless the profile says otherwise, the most tasks in one array.
  Count min_array_size = 1;
  Count max_array_size = 1000;
  /// An array's indices must be one first-last:step range.
  bool single_range_arrays = false;
  /// An update can give a job other directives, and so move it to a queue that has others.
  bool updates_directives = false;
  /// A queue may pass its jobs on, so that a job is listed in another than it was sent to.
  bool routes_jobs = false;
  /// The default for `poll_interval`.
  Seconds poll_interval = 10s;
  /// Words that start a command once on each node of the job. Empty where there is no such launcher.
  Strings per_node_launcher;
  /// That launcher passes on no variables, and brings back neither output nor exit status.
  bool launcher_is_bare = false;
  /// Globs for the variables that such a launcher sets for each node.
  Strings node_variables;
  /// Where compute nodes see none of the submitter's files: bash for the folder in which a job runs, and into
  /// which Submission::folder is copied under its own name. Otherwise empty.
  std::string sandbox;
  /// A directive that keeps a job waiting until the job whose id replaces "{}" has ended, if there is one.
  std::string after_job_directive;
  /// As an element of Directives::options, what submits a job on hold.
  std::string hold_directive;
  /// An update can charge a job to another account.
  bool updates_account = true;
  /// The scheduler can run a Submission that is `interactive`.
  bool runs_interactive = false;
  /// A job can wait in several partitions, and starts in the first that has room.
  bool takes_partition_lists = false;
  /// Globs for the elements of Directives::options that a snapshot cannot judge: those that name nodes, a
  /// reservation or a rare resource, or keep a job from starting yet.
  Strings options_beyond_snapshot;
  /// Globs for the elements of Directives::options that concern one job's files, labels, signals, memory or
  /// time. Jobs that differ in these can share a pack, which is sent without them.
  Strings options_of_one_task;
  /// The variables in which the scheduler tells a job its cores. A task of a pack gets its own number in
  /// them.
  Strings core_variables;
  /// The variable in which it tells a job the folder that it was submitted from. A task gets its own.
  std::string submit_folder_variable;
};

/// One scheduler, for the current user. Queries throw UnreachableError rather than return what cannot be
/// trusted, and any call throws UnsupportedError, in plain words, for what this scheduler cannot do.
class Scheduler {
 public:
  Scheduler() = default;
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;
  virtual ~Scheduler() = default;

  /// Runs no command.
  virtual Traits traits() const = 0;
  /// Whether a finished job's times and outcome may be gone before the next pass, a day later. The job then
  /// leaves its own record. It is asked at each submission, so it must be cheap.
  virtual bool forgets_jobs() = 0;
  virtual Discovery discover() = 0;

  /// The directives in a script. Throws InputError, starting "line N: ", for one that the scheduler would
  /// refuse too, or with which rq could not follow the job. One that cannot be counted exactly is counted at
  /// its most, with a warning.
  virtual Directives read_script(std::string_view script) const = 0;
  /// The same for directives without their prefix, one to an element: "--constraint=mc", "-l scratch=1".
  virtual Directives read_directives(const Strings& directives) const = 0;
  /// The same for variables that the submit command would obey.
  virtual Directives read_environment(const os::Environment& /*environment*/) const { return {}; }

  /// Builds the call that would submit it, and changes nothing anywhere.
  virtual Invocation prepare(const Submission& submission) const = 0;
  /// Where its jobs will run and write. The files are patterns, absolute or within that folder, with %A (the
  /// submission's number), %a (the index), %j (Observation::task_number), %J (the job's whole id), %N (the
  /// first node) and %%. Digits after the % give a width, to fill with zeros.
  virtual JobFiles files_of(const Submission& submission) const = 0;
  /// May start the submit command for a `submit` that is about to follow, so that it loads while the ledger
  /// commits. It does not wait, and no job can come of it without that `submit`.
  virtual void warm_up(const Submission& /*submission*/) {}
  /// Sends what `prepare` made, once. Whatever goes wrong is in the answer.
  virtual SubmitAnswer submit(const Submission& submission, const Invocation& invocation) = 0;
  /// The id of one task of an array, or of the only job if there is no index.
  virtual std::string job_id(std::string_view base_id, std::optional<Count> index) const = 0;

  /// States and usage, in a small number of commands however many jobs there are. A job without ids is looked
  /// for by its token, among finished jobs too.
  virtual Status observe(const StatusQuery& query) = 0;
  /// A job that has already ended is no error.
  virtual void cancel(std::span<const JobRef> jobs) = 0;
  /// Changes waiting jobs in place and returns the scheduler's complaints. Only `observe` tells what it did.
  virtual std::string update(std::span<const JobRef> jobs, const Change& change) = 0;
  /// Whether `update` can give a waiting job this element of Directives::options, or take it away.
  virtual bool can_edit(const std::string& /*option*/, bool /*removes*/) const { return false; }
  /// Holds or releases waiting jobs, and returns the scheduler's complaints.
  virtual std::string set_hold(std::span<const JobRef> jobs, bool held) = 0;
  /// Stays with the interactive job that this process has submitted, and gives its exit status as a shell
  /// would.
  virtual int attend() { throw UnsupportedError("this scheduler runs no interactive jobs"); }
  /// The next time at which nodes of this partition are taken out of service, if that is known.
  virtual std::optional<TimeRange> next_maintenance(const std::string& /*partition*/) { return std::nullopt; }

  virtual void read_history(const HistoryQuery& query, const HistorySink& sink) = 0;
  virtual Topology topology() = 0;
  virtual QueueSample sample_queue() = 0;
  /// In a fixed, small number of commands.
  virtual ClusterSnapshot snapshot() = 0;
  /// What running jobs use now. It is costly, so ask about few. Jobs without a reading are left out.
  virtual std::vector<LiveLoad> live_load(std::span<const JobRef> jobs) = 0;
};

struct SchedulerSetup {
  SiteSettings site;
  /// A private folder that the back end may create and keep notes in.
  Path state_folder;
  /// For a dry run or a plan: write no file.
  bool read_only = false;
};

/// For Backend::connect.
template <typename Kind>
std::unique_ptr<Scheduler> connect_to(const SchedulerSetup& setup) {
  return std::make_unique<Kind>(setup);
}

/// What rq knows about a kind of scheduler before it talks to one.
struct Backend {
  /// The value of `site.scheduler`.
  std::string name;
  /// What starts a directive in a script: "#SBATCH".
  std::string directive_prefix;
  std::vector<DialectKey> dialect_keys;
  /// The command that it cannot be without, if there is one.
  std::string submit_command;
  /// Whether its commands are in these colon-separated folders. Cheap unless another scheduler shares them.
  bool (*is_installed)(std::string_view folders) = nullptr;
  std::unique_ptr<Scheduler> (*connect)(const SchedulerSetup& setup) = nullptr;
  /// Whether a file that starts with this text is its accounting log or dump. Null if it has none.
  bool (*recognises_dump)(std::string_view start) = nullptr;
  void (*read_dump)(TextReader& dump, const HistorySink& sink) = nullptr;
  /// The variables that point its commands at one cluster or another.
  Strings cluster_variables;
  /// The option of its submit command with which these words start.
  TypedOption (*read_option)(std::span<const std::string> words) = nullptr;
  /// For an Observation::reason. Null if its reasons are plain words already.
  WaitCause (*explain_wait)(std::string_view reason) = nullptr;
};

}  // namespace rq
