// Reserve, send, confirm: the one way by which any job reaches the scheduler.
#pragma once

#include <functional>
#include <vector>

#include "rq/jobs/reserve.hpp"
#include "rq/jobs/send.hpp"

namespace rq {

class Dispatcher {
 public:
  Dispatcher(const Site& site, DispatchOptions options);

  /// Plans the jobs in turn, each against the limits that the earlier ones leave, sends those that have room,
  /// and notes in each what became of it. It can be called again with the next few thousand.
  void dispatch(std::vector<OutgoingJob>& jobs);

  /// The limits as the last dispatch left them, with what this pass has sent.
  const LimitBook& book() const { return reserver_.book(); }

 private:
  void refresh_if_full(const std::vector<OutgoingJob>& jobs);

  const Site& site_;
  DispatchOptions options_;
  LedgerAdvisor advisor_;
  Reserver reserver_;
  Sender sender_;
  bool synced_;
};

}  // namespace rq
