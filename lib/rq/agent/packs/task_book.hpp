// What an agent's records mean for the tasks of one pack, and for the pack's account of its time.
#pragma once

#include <map>
#include <set>

#include "rq/agent/packs/store.hpp"
#include "rq/sizing/advisor.hpp"

namespace rq {

/// For one transaction. Each task is written once, however many records speak of it.
class TaskBook {
 public:
  TaskBook(const Site& site, LedgerAdvisor& advisor, Pack& pack, const Job& allocation)
      : site_(site), ledger_(site.ledger()), advisor_(advisor), pack_(pack), allocation_(allocation) {}

  void take(const AgentRecord& record);
  /// For a task that the agent will certainly not begin: it is cancelled if that was asked for, and else
  /// deferred.
  void give_back(JobId id, Ticket ticket);
  /// Whether the task, which was recalled, is as it was.
  bool owes_answer(JobId id, Ticket ticket);
  /// For a pack that has ended: ends the tasks that it interrupted, and gives back the rest. True if there
  /// was a rest.
  bool empty_pack();

  /// Gives the environments of the tasks that have ended.
  std::set<std::string> save();
  void save_loans();

 private:
  struct Task {
    Job job;
    std::vector<Attempt> attempts;
    Job stored;
    std::vector<Attempt> stored_attempts;
  };

  /// Null unless it is in the pack with this ticket, and unfinished.
  Task* find(JobId id, Ticket ticket);
  void begin(Task& task, const AgentRecord& record);
  void end(Task& task, const AgentRecord& record);
  void close_attempt(Task& task, Instant time, State state);
  void interrupt(Task& task, Instant time);
  void interrupt_all(Instant time);
  void finish(Task& task, State state, Reason reason);
  void give_back(Task& task);

  const Site& site_;
  Ledger& ledger_;
  LedgerAdvisor& advisor_;
  Pack& pack_;
  const Job& allocation_;
  std::map<JobId, Task> tasks_;
};

}  // namespace rq
