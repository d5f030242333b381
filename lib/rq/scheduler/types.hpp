// What passes between rq and a scheduler back end. None of it is in any scheduler's dialect, except
// `directives`, which only back ends look into.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "rq/model/array.hpp"
#include "rq/model/job.hpp"
#include "rq/model/resources.hpp"
#include "rq/model/run.hpp"
#include "rq/model/sent_size.hpp"
#include "rq/model/snapshot.hpp"
#include "rq/os/environment.hpp"
#include "rq/os/files.hpp"
#include "rq/profile/limit.hpp"
#include "rq/profile/policy.hpp"
#include "rq/profile/site.hpp"

namespace rq {

/// What one source of directives asks for.
struct Directives {
  /// What the job is counted as. The options that gave this size are in `options`, and only they are sent.
  Size size;
  /// False if those options were another scheduler's, so that rq has to state the size itself.
  bool size_is_in_options = true;
  std::optional<Array> array;
  Strings partitions;
  std::string name;
  std::string account;
  std::string qos;
  /// In the form of Submission::output.
  std::string output;
  std::string directory;
  bool wait = false;
  /// The submit command was asked for the job's id and no other words.
  bool prints_only_id = false;
  /// The node features that it needs, as alternatives with & between their parts: {"fast&ib", "gold"}.
  Strings features;
  /// What runs the script, where a directive overrides its #! line.
  Strings interpreter;
  /// The script asks the scheduler for its own path, to find the files beside it.
  bool asks_for_own_path = false;
  /// A command line for /bin/sh, which stands in for a script.
  std::string command;
  /// The scheduler's ids of the jobs that it is to wait for.
  Strings dependencies;
  /// What goes back to the scheduler, in the user's order and with repeats: the options behind `size` and
  /// `features`, and all that rq has no member for.
  Strings options;
  Strings warnings;
};

/// One of the submit command's own options, as it was typed on rq's command line.
struct TypedOption {
  /// How many words it takes, with its values; 0 if the submit command has no such option.
  std::size_t words = 0;
  /// For Scheduler::read_directives().
  std::string directive;
};

/// What a scheduler's reason for a wait comes to.
struct WaitCause {
  enum class Kind {
    /// It starts by itself in time. `words` is what it waits for: "free nodes".
    ordinary,
    /// The same, unless the job alone is over the limit that `words` names.
    limit,
    /// The same, unless a maintenance is what keeps the nodes from it.
    nodes_away,
    /// `words` names an allocation that is used up.
    allocation,
    /// It cannot start as it is. `words` is what it asks for: "more time than its partition allows".
    impossible,
    /// A job that it depends on has ended in the wrong way.
    broken_dependency,
    /// Only the site's staff can release it.
    staff_hold,
    /// `words` are the scheduler's own, and empty if it gives none.
    untranslated,
  };
  Kind kind = Kind::untranslated;
  std::string words;
  /// Nothing but a lack of room in its queue holds it back.
  bool lacks_room = false;
};

/// One call to the scheduler: a job, or an array of like jobs.
struct Submission {
  /// 16 hexadecimal digits that the back end attaches, so that the job can be found without its id.
  std::string token;
  /// The user's text. Where the scheduler restricts names, the back end sends the nearest that it allows.
  std::string name;
  /// Several, with commas between, if the user listed them.
  std::string partition;
  std::string account;
  std::string qos;
  /// What the job is counted as. It is not for sending, except where all of a node can only be asked for by
  /// its size.
  Grant grant;
  SentSize sent;
  std::optional<Array> array;
  /// Takes both output streams, unless a directive says otherwise. Relative to `directory`, with %j (the
  /// job), %A (its array), %a (its index), %x (its name) and %% expanded. Empty is the scheduler's own
  /// default.
  std::string output;
  /// Elements of Directives::options; of two that conflict, the later wins. A job that 0.1.0 left waiting has
  /// none for its size, which is all in `sent`.
  Strings directives;
  Path directory;
  /// What the job needs beside it where it runs in a Traits::sandbox. Relative to `directory`.
  Strings files;
  /// The job must get exactly these variables, and the scheduler's own.
  os::Environment environment;
  /// The job script: bash, without its #! line.
  std::string body;
  /// A private folder for this submission, which compute nodes see. It lasts until the jobs have ended.
  Path folder;
  /// If not empty, the scheduler should report the job's script as being in this folder, which can be
  /// written.
  Path script_folder;
  /// One of its jobs has run before, so output is added to what its files hold.
  bool appends = false;
  /// Its jobs can wait in the ledger, so the submit command need not wait for a full scheduler.
  bool may_wait = false;
  /// The job has this process's input and output; see Scheduler::attend().
  bool interactive = false;
  /// That job is a shell or the like on a terminal.
  bool on_terminal = false;
};

/// A submission as the scheduler gets it. A dry run prints this, and a real one runs it.
struct Invocation {
  Strings argv;
  std::string input;
  /// Written before the command runs.
  std::map<Path, std::string> files;
  /// Private, and therefore never printed.
  os::Environment environment;
  Path directory;
  /// What the scheduler could not be asked for.
  Strings notes;
  /// As os::Command::stop_on.
  std::string stop_on;
};

struct SubmitAnswer {
  /// `accepted`, `refused`, `not_sent` or `unknown`.
  SendStatus status = SendStatus::unknown;
  /// The id of the job or of the whole array.
  std::string base_id;
  /// The scheduler's own words: the reason, or notices that came with a success.
  std::string message;
  /// A refusal that is not about the job, and may not be repeated later: a closed queue, a full scheduler.
  bool temporary = false;
  /// That refusal comes from a cap on this user's queued jobs, so fewer may be taken.
  bool is_cap = false;
};

/// A job that the ledger knows.
struct JobRef {
  /// Empty for a job that another tool submitted.
  std::string token;
  /// Both ids are empty while the answer to the submission is unknown.
  std::string base_id;
  std::string job_id;
  std::optional<Count> index;
  /// Ids are reused: a record from well before this is another job's.
  Instant submitted;
  /// As Submission::name, if it is known.
  std::string name;
};

/// What the scheduler says of one job or array task. Never a whole array, and never a step.
struct Observation {
  /// Empty where the job has none or this source does not show it.
  std::string token;
  /// This source would have shown a token, so a job without one is not rq's.
  bool shows_token = false;
  std::string base_id;
  std::string job_id;
  std::optional<Count> index;
  /// `pending`, `held`, `running`, or a final state for which there is positive evidence.
  State state = State::pending;
  /// Why it waits or why it failed, in the scheduler's words.
  std::string reason;

  std::string name;
  /// Some workflow managers say here what a job is for, and not in its name.
  std::string comment;
  std::string user;
  std::string account;
  std::string partition;
  std::optional<Instant> submitted;
  /// When nothing but the scheduler kept it from starting.
  std::optional<Instant> eligible;
  /// For a job that ended without a run.
  std::optional<Instant> ended;
  /// The request as the scheduler now holds it: `cores`, `mem` and `gpus` per node, `nodes` and `time`; for
  /// unlike parts, `total_cores` and `total_mem`.
  Size held;

  /// Oldest first; none if it never started.
  std::vector<Run> runs;
  /// `runs` is every run so far, not just the latest.
  bool all_runs = false;
  /// It has ended, and asking again would add nothing.
  bool settled = false;
  /// It has failed, but stays in the scheduler's queue until the caller cancels it.
  bool must_be_removed = false;
  /// The number that a task of an array has beside its index, where the scheduler gives it one.
  std::string task_number;
  /// The scheduler's estimate, for a job that waits.
  std::optional<Instant> expected_start;

  /// The end of its last run or, if it had none, its own.
  std::optional<Instant> last_end() const { return runs.empty() ? ended : runs.back().ended; }
};

struct StatusQuery {
  std::vector<JobRef> jobs;
  /// A full pass, which may list all of the user's jobs and should then report them all. Otherwise ask about
  /// `jobs` as narrowly as the scheduler allows.
  bool list_all = false;
};

struct Status {
  /// May hold more than was asked for, and several jobs for one token if the site submitted it twice.
  std::vector<Observation> jobs;
  /// Every source answered, so the scheduler knows nothing of a job that is missing from `jobs`.
  bool complete = true;
  /// Why it is not complete.
  std::string warning;
};

/// A new size, place or terms for waiting jobs that were all submitted alike.
struct Change {
  /// The old and the new size, as counted. They tell which parts change, and `sent` has the values to send
  /// for those.
  Grant from;
  Grant to;
  std::string from_partition;
  std::string to_partition;
  /// Empty unless they change.
  std::string account;
  std::string qos;
  /// As in Submission, for schedulers that need the whole request again.
  Strings directives;
  SentSize sent;
  /// Some of `directives` follow the job's size, so they may differ although its queue is the same.
  bool directives_follow_size = false;
  /// Options that have been added to `directives` or have left it, and that Scheduler::can_edit() allows.
  Strings edited;
  /// The jobs are on hold, and must stay so.
  bool is_held = false;

  bool operator==(const Change&) const = default;
};

struct HistoryQuery {
  /// Jobs that waited or ran in this range. The caller keeps it short.
  TimeRange range;
  /// If not empty, only this account's jobs.
  std::string account;
  bool all_users = false;

  /// Whether the job's times and account match. The scheduler selects by user.
  bool covers(const Observation& job) const {
    return job.submitted < range.until && job.last_end().value_or(distant_future) >= range.since &&
           (account.empty() || job.account == account);
  }
};

/// Takes what a history or a dump holds, one job at a time.
struct HistorySink {
  std::function<void(Observation&&)> job;
  /// A row that could not be read: its line from 1, and why. The rest is still read.
  std::function<void(std::size_t, const std::string&)> bad_row = [](std::size_t, const std::string&) {};
};

/// Partitions that share nodes, and the cores of those nodes.
struct NodeGroup {
  Strings partitions;
  std::optional<Count> cores;
};

/// Everybody's jobs at one moment, without names.
struct QueueSample {
  enum class Activity {
    running,
    /// It would start if there were room.
    waiting_for_resources,
    /// Held, or waiting for a dependency, a start time, its owner's limit or an unrecognised reason.
    waiting_otherwise,
  };
  struct Jobs {
    bool mine = false;
    Activity activity = Activity::running;
    /// For a job that may run in several, the first.
    std::string partition;
    Count cores_each = 0;
    Count count = 1;
  };

  std::vector<Jobs> jobs;
};

/// The cluster as friction sees it. It changes rarely.
struct Topology {
  std::vector<NodeGroup> node_groups;
  /// The site does not show other people's jobs, so an empty queue proves nothing.
  bool others_hidden = false;
};

/// What a running job uses right now, over all its nodes.
struct LiveLoad {
  std::string job_id;
  /// Since it started; the load is the difference between two readings.
  std::optional<Milliseconds> cpu;
  std::optional<Bytes> mem;
};

struct DiscoveredQueue {
  Queue queue;
  /// For a comment above its table.
  Strings notes;
};

struct Discovery {
  std::string site_name;
  std::optional<Count> max_array_size;
  /// Values for `[site.SCHEDULER]`.
  std::map<std::string, std::string> dialect;
  /// Only those this user may use, the scheduler's default first. Each is a shape that some node really has,
  /// so a partition with unlike nodes may give several.
  std::vector<DiscoveredQueue> queues;
  std::vector<Policy> policies;
  /// The most jobs that the scheduler takes from this user at a time.
  std::vector<Limit> submit_caps;
  /// What was left out and why, and what could not be learned.
  Strings notes;
};

}  // namespace rq
