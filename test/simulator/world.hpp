// The real planner, ledger and life cycle, on a simulated scheduler and clock. Whatever is done in a World is
// checked as it happens (checks.hpp), so any of its methods may throw Violation.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "rq/agent/messages.hpp"
#include "rq/intercept/submission.hpp"
#include "rq/jobs/hold.hpp"
#include "rq/jobs/submit.hpp"
#include "rq/jobs/update/update.hpp"
#include "rq/watch/pass.hpp"
#include "simulator/checks.hpp"
#include "simulator/mortal_ledger.hpp"

namespace rq::simulator {

/// Jobs called `name` that run a command with one core, 1G and ten minutes.
SubmitRequest request_for(const std::string& name);

class World {
 public:
  /// `tables` is the profile, less the [site] table, to which `site_keys` are added.
  explicit World(const std::string& tables = "[queue.a]", const std::string& site_keys = "");
  World(const World&) = delete;
  World& operator=(const World&) = delete;
  ~World();

  void write_profile(const std::string& tables, const std::string& site_keys = "");
  /// Another file for the same site, which `next_profile` can name. Without tables, the file is gone.
  void write_other_profile(const std::string& file, const std::string& tables,
                           const std::string& site_keys = "");
  /// A folder for jobs to run in, which can go away and come back.
  Path work_folder() const { return folder_ / "work"; }
  void show_work_folder(bool is_there) const;
  /// Writes a file outside the spool, and gives its path.
  std::string write_file(const std::string& name, const std::string& text) const;

  /// Runs `command` as a new process, which `kill_at` may kill. False if it did.
  bool run(const std::function<void(const Site&)>& command);

  // The commands. One that is killed gives what it had got to.
  /// While there is a `workflow`, `by_manager` makes the jobs that one's.
  std::vector<OutgoingJob> submit(SubmitRequest request, bool by_manager = false);
  PassReport pass();
  void cancel(const std::vector<JobId>& ids);
  std::vector<HoldOutcome> set_hold(const std::vector<JobId>& ids, bool held);
  std::vector<OutgoingJob> again(const std::vector<JobId>& ids, const UpdateRequest& change = {});
  void prune(Instant until);

  /// Its owner is on another login node, so it counts as alive only for as long as it says so.
  void begin_workflow();
  void keep_workflow_alive();
  /// Without `in_order`, its owner is killed.
  void end_workflow(bool in_order);
  std::optional<Workflow> workflow;

  /// Does `work`, and then puts the ledger back as it was before.
  void restore_backup_after(const std::function<void()>& work);
  /// How many instructions SQLite runs for `work`: a measure of its cost that no clock disturbs.
  Count ledger_steps(const std::function<void()>& work);
  Count events(const std::string& kind) const;

  /// Lets time pass with no command running.
  void wait(Milliseconds duration) { scheduler().advance(duration); }
  /// Waits and makes passes until no job is unfinished. It is a Violation if that never happens.
  void run_to_the_end();

  Job job(JobId id) const;
  Ledger& ledger() const { return *parts_.ledger; }
  SimulatedClock& clock() const { return *clock_; }
  SimulatedScheduler& scheduler() const { return *scheduler_; }
  Promises& promises() { return checker_->promises; }
  /// A submission is on its way, so a command that runs now runs beside its sender.
  bool is_busy() const { return processes_->running() > 0; }

  /// The step at which the next process dies; see SimulatedProcesses.
  std::optional<Count> kill_at;
  /// The next command's --profile.
  std::optional<std::string> next_profile;
  /// What happens while a submission is on its way, unless it is one that was made meanwhile.
  std::function<void()> meanwhile;
  std::function<Behaviour(const Job&)> behaviour_of = [](const Job&) { return Behaviour{}; };
  /// What every pool's demand command prints.
  std::string demand;
  Strings notes;

 private:
  void connect_hooks();
  void identify(Task& task) const;
  Task& begin_packed(const Order& order) const;

  Path folder_;
  std::shared_ptr<SimulatedProcesses> processes_ = std::make_shared<SimulatedProcesses>();
  std::shared_ptr<SimulatedClock> clock_ = std::make_shared<SimulatedClock>();
  std::shared_ptr<SimulatedScheduler> scheduler_ = std::make_shared<SimulatedScheduler>(*clock_, *processes_);
  MortalLedger ledger_{*processes_};
  Site::Parts parts_;
  std::map<std::string, std::shared_ptr<const Profile>> profiles_;
  std::optional<Checker> checker_;
  std::set<JobId> on_the_way_;
  /// Jobs that the user has tried to release or run again, perhaps while they were being submitted.
  std::set<JobId> released_;
};

}  // namespace rq::simulator
