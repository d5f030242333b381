// Reserve, send, confirm: the one way by which any job reaches the scheduler.
#pragma once

#include <functional>
#include <vector>

#include "rq/jobs/dispatch/reserve.hpp"
#include "rq/jobs/dispatch/send.hpp"

namespace rq {

class Dispatcher {
 public:
  Dispatcher(const Site& site, DispatchOptions options);
  Dispatcher(const Dispatcher&) = delete;
  Dispatcher& operator=(const Dispatcher&) = delete;

  /// Plans the jobs in turn, each against the limits that the earlier ones leave, sends those that have room,
  /// and notes in each what became of it. It can be called again with the next few thousand.
  void dispatch(std::vector<OutgoingJob>& jobs);
  /// The same for jobs that are chosen one by one, inside the transaction that reserves them.
  void dispatch_each(const Reserver::Supply& supply);

  /// The scheduler or the ledger has stopped answering, so nothing more is sent.
  bool is_stopped() const { return sender_.is_stopped(); }
  /// The limits as the last dispatch left them, with what this pass has sent.
  const LimitBook& book() const { return reserver_.book(); }

 private:
  /// What the scheduler has to be asked before jobs are planned.
  enum class Refresh { nothing, unanswered_submissions, all_jobs };

  Refresh refresh_needed(const std::vector<OutgoingJob>& jobs, const std::optional<LimitBook>& book);
  void refresh(Refresh needed);

  const Site& site_;
  DispatchOptions options_;
  Obstacles own_obstacles_;
  LedgerAdvisor advisor_;
  Reserver reserver_;
  Sender sender_;
  bool synced_;
};

}  // namespace rq
