// A scheduler in memory. What it holds is the truth that the ledger is checked against.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "rq/scheduler/scheduler.hpp"
#include "simulator/machine.hpp"
#include "simulator/task.hpp"

namespace rq::simulator {

/// What goes wrong with one submission.
enum class SubmitFault {
  none,
  refused,
  /// The job is made, and its id never arrives.
  answer_lost,
  /// The same silence, but no job is made.
  request_lost,
};

/// What a new or updated task adds to. A limit that was lowered does not take back what is held already.
struct Growth {
  bool jobs = false;
  bool cores = false;
  bool cores_of_partition = false;
};

class SimulatedScheduler : public Scheduler {
 public:
  static constexpr Count cores_per_partition = 8;

  /// Lasting conditions, which a test sets as it likes.
  struct Conditions {
    Traits traits{
        .index_variable = "INDEX", .max_array_size = 8, .poll_interval = 10s, .hold_directive = "hold"};
    /// The most jobs that a user may have queued.
    std::optional<Count> submit_cap;
    bool down = false;
    bool accounting_down = false;
    bool refuses_updates = false;
    /// The controller has as many jobs as it can hold, of all users.
    bool full = false;
    /// Listings come back complete and empty.
    bool lists_nothing = false;
    /// These take jobs and start none.
    std::set<std::string> drained;
    /// These refuse jobs for now.
    std::set<std::string> closed;
    /// Each has one node, on which other people use this many cores.
    std::map<std::string, Count> partitions{{"a", 0}, {"b", 0}, {"big", 0}};
    bool refuses_lists = false;
    /// A job that is ended gets no signal first.
    bool kills_outright = false;
    /// For the next submissions, in turn.
    std::deque<SubmitFault> submit_faults;
    /// What samples see. The tasks are not in it.
    Topology topology;
    QueueSample queue;
  };

  /// How the rest of the simulation takes part.
  struct Hooks {
    /// Fills in `job` and `behaviour`.
    std::function<void(Task&)> identify;
    /// At the start of every call.
    std::function<void()> on_call;
    /// A submission is on its way: time may pass, and other commands may run.
    std::function<void(std::span<const Task>)> on_the_way;
    std::function<void(const Task&)> on_refused;
    /// The task has been accepted or updated.
    std::function<void(const Task&, Growth)> on_queued;
    std::function<void(const Task&)> on_start;
    /// It is about to be cancelled or updated.
    std::function<void(const Task&)> on_touch;
  };

  SimulatedScheduler(SimulatedClock& clock, SimulatedProcesses& processes)
      : clock_(clock), processes_(processes) {}

  /// Lets time pass, in which jobs start and end.
  void advance(Milliseconds duration);
  /// Puts a running task back in the queue, or with `failed` ends it.
  void preempt(Task& task, State state = State::pending);
  /// Running jobs fail, waiting ones are forgotten, and ids start again from 1.
  void lose_state();
  /// A job that the user sends with another tool. Returns its id.
  std::string add_foreign_job(const std::string& partition);

  Conditions conditions;
  Hooks hooks;
  /// Every task that there has been, oldest first.
  std::deque<Task> tasks;
  /// Every run that the agent of a pack has begun. The scheduler knows nothing of these.
  std::deque<Task> packed;
  Count calls = 0;
  Count refusals = 0;
  /// These are not among `calls`.
  Count snapshots = 0;

  Traits traits() const override { return conditions.traits; }
  bool forgets_jobs() override { return false; }
  Discovery discover() override { return {}; }
  Directives read_script(std::string_view /*script*/) const override { return {}; }
  /// It knows "partitions=a,b", "chdir=FOLDER" and "hold", can change "nice=N", and refuses "bad".
  Directives read_directives(const Strings& directives) const override;
  Invocation prepare(const Submission& submission) const override {
    return {.argv = {"submit", submission.name}};
  }
  SubmitAnswer submit(const Submission& submission, const Invocation& invocation) override;
  std::string job_id(std::string_view base_id, std::optional<Count> index) const override;
  Status observe(const StatusQuery& query) override;
  void cancel(std::span<const JobRef> jobs) override;
  std::string update(std::span<const JobRef> jobs, const Change& change) override;
  bool can_edit(const std::string& option, bool /*removes*/) const override {
    return option.starts_with("nice=");
  }
  std::string set_hold(std::span<const JobRef> jobs, bool held) override;
  JobFiles files_of(const Submission& submission) const override {
    return {submission.directory, submission.array ? "%A_%a.out" : "%A.out"};
  }
  void read_history(const HistoryQuery& query, const HistorySink& sink) override;
  Topology topology() override { return conditions.topology; }
  QueueSample sample_queue() override { return conditions.queue; }
  ClusterSnapshot snapshot() override;
  std::vector<LiveLoad> live_load(std::span<const JobRef> jobs) override;

 private:
  void step();
  void begin_call();
  void begin_query();
  std::vector<Task> tasks_of(const Submission& submission) const;
  SubmitAnswer decide(std::vector<Task> arrivals);
  std::string next_id();
  Task* live_task(const std::string& job_id);
  void start_what_fits();
  void end(Task& task, State state);

  SimulatedClock& clock_;
  SimulatedProcesses& processes_;
  Count last_id_ = 0;
};

}  // namespace rq::simulator
