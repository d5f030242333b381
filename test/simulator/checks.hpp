// What must hold whatever happens, judged from the scheduler's side.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <stdexcept>
#include <string>
#include <vector>

#include "rq/jobs/waiting/gates.hpp"
#include "rq/ledger/ledger.hpp"
#include "simulator/scheduler.hpp"

namespace rq::simulator {

struct Violation : std::logic_error {
  using std::logic_error::logic_error;
};

/// What the user has been promised, kept apart from the ledger so that rq does not vouch for itself.
struct Promises {
  std::optional<Count> most_cores;
  std::optional<Count> most_jobs;
  std::map<std::string, Count> most_cores_by_partition;
  /// These three are by the jobs' name.
  std::map<std::string, std::string> accounts;
  std::map<std::string, Count> throttles;
  std::map<std::string, std::vector<Dependency>> parents;
  /// Jobs whose id was printed.
  std::set<JobId> printed;
  /// Jobs that were cancelled while no call for them was under way.
  std::set<JobId> cancelled;
  /// Jobs that rq has said are on hold, and that the user has not tried to release.
  std::set<JobId> held;
  /// Jobs that the user has asked to run again.
  std::set<JobId> again;
  /// Jobs whose workflow has ended or was killed, and that the user has not tried to release or run again.
  std::set<JobId> abandoned;
  /// Jobs that had ended when the user pruned their time.
  std::set<JobId> prunable;
};

/// Each method throws Violation.
class Checker {
 public:
  Checker(Ledger& ledger, const SimulatedScheduler& scheduler) : ledger_(ledger), scheduler_(scheduler) {}

  /// No job is in the scheduler twice, and no limit is passed.
  void check_queued(const Task& task, Growth growth) const;
  /// No job or key runs twice, no throttle is passed, and no cancelled or held job or early child starts.
  void check_start(const Task& task) const;
  /// The same for a task of a pack, and it never runs again once it has finished.
  void check_packed(const Task& task) const;
  /// No job is lost or thrown away, and the ledger's states and core-hours are the scheduler's.
  void check_ledger();
  /// A budget's running total is the sum over the attempts.
  void check_spending(const Period& period, Instant now) const;
  /// Every job has ended, and the usage report's total is the scheduler's.
  void check_all_ended(Instant now) const;

  Promises promises;
  /// Jobs that the scheduler has refused for good.
  std::set<JobId> refused;

 private:
  const Task* latest_task(JobId job) const;
  bool is_pruned(JobId job) const;
  bool parent_is_done(const Dependency& dependency) const;

  Ledger& ledger_;
  const SimulatedScheduler& scheduler_;
  /// Jobs that a command has left deferred.
  std::set<JobId> waited_;
  std::set<JobId> ended_;
};

}  // namespace rq::simulator
