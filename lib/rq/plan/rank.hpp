// Step 6 of planning: choosing among the queues that have room.
#pragma once

#include <array>
#include <functional>
#include <vector>

#include "rq/plan/planner.hpp"

namespace rq {

using LossListener = std::function<void(const Queue& loser, const std::string& why)>;

/// Its pointers are into the candidates that were ranked.
struct Ranking {
  Placement* winner = nullptr;
  /// The winner if there were no snapshot.
  const Placement* usual = nullptr;
  /// Those that `start` had a snapshot to choose among, in file order.
  std::vector<const Placement*> equals;
};

/// The best by each key in turn, then the first in the file.
Ranking rank(std::vector<Placement>& candidates, const std::vector<RankKey>& keys,
             const ResolvedRequest& resolved, const LimitBook& book, const LossListener& on_loss);

/// Whether two queues can tie until `load` is compared. If not, planning without limits needs no ledger.
bool load_can_decide(const Profile& profile);

/// Compared in order; lower is better.
using Score = std::array<double, 4>;

/// A queue's max_gpus, max_mem, max_cores and max_time.
Score looseness(const Queue& queue);

}  // namespace rq
