// Which pilots a pool needs: a pure function of its demand, its pilots and the limits.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "rq/plan/planner.hpp"
#include "rq/pools/pilot.hpp"

namespace rq {

/// `count` like units of waiting work.
struct DemandRow {
  Request request;
  Count count = 1;
  /// Its demand tells work that needs GPUs from work that does not. Otherwise a pool's GPUs are for all of
  /// it.
  bool tells_gpus = false;
};

struct PoolSituation {
  std::span<const DemandRow> demand;
  /// Oldest first.
  std::span<const Pilot> pilots;
  Instant now;
  /// For pilots that no row has asked for.
  std::string user;
  /// The scheduler can start a worker on each node of a job.
  bool has_launcher = true;
  bool may_cancel = true;
  /// A further cap on this pass, and the reason to give when it is reached.
  Count allowance = max_count;
  std::string allowance_reason;
};

struct NewPilot {
  /// It names its queue and has its margin, so that planning it again gives the same.
  Request request;
  Grant grant;
};

struct PoolPlan {
  std::vector<NewPilot> send;
  /// Waiting pilots that no demand is left for.
  std::vector<JobId> cancel;
  /// Units: all, those that have a pilot once `send` has gone out, and those that none could hold.
  Count demand = 0;
  Count covered = 0;
  Count no_fit = 0;
  /// The first few kinds of work that fit nowhere, with the reasons.
  Strings misfits;
  /// Why no more are sent.
  std::string reason;
  /// `reason` has the situation's `allowance_reason`.
  bool stopped_by_allowance = false;
  /// As Placement::has_choice, of any pilot in `send`.
  bool has_choice = false;
};

/// Counts the new pilots in `book`.
PoolPlan plan_pool(const Profile& profile, const Pool& pool, const PoolSituation& situation, LimitBook& book,
                   Advisor* advisor = nullptr);

enum class PilotStage { waiting, starting };

/// For each row of the demand, how many units the pool's pilots at that stage have room for.
std::vector<Count> units_held(const Profile& profile, const Pool& pool, const PoolSituation& situation,
                              PilotStage stage, Advisor* advisor = nullptr);

/// It runs, but so briefly that its worker may not have taken any work yet.
bool is_starting(const Pilot& pilot, const Pool& pool, Instant now);

}  // namespace rq
