// Where each pool stands, from the ledger and from the pass that has just been made.
#pragma once

#include <vector>

#include "rq/pools/tend.hpp"

namespace rq {

struct PoolStatus {
  enum class Condition { active, backing_off, paused, demand_failed, removed };

  /// Null for a pool that the profile no longer has.
  const Pool* pool = nullptr;
  Condition condition = Condition::active;
  PoolRecord record;
  std::vector<PilotAction> actions;
  std::vector<Pilot> running;
  /// Pilots that have not started.
  Count waiting = 0;
  /// Running pilots that are younger than `startup_time`.
  Count starting = 0;
  Count workers = 0;
  Count sent = 0;
  Count cancelled = 0;
};

/// The profile's pools, and then any others that have pilots. `tended` is empty when no pass was made. Pilots
/// have the load that was stored last; see refresh_pilot_loads().
std::vector<PoolStatus> pool_statuses(const Site& site, const PoolsReport& tended);

}  // namespace rq
