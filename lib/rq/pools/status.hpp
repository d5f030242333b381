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

/// Until its time limit.
std::optional<Seconds> time_left(const Pilot& pilot, Instant now);
/// How long it had been without load at its last reading.
std::optional<Seconds> idle_time(const Pilot& pilot);
/// Until its time limit or, if it is idle and stays so, its idle timeout.
std::optional<Seconds> time_to_leave(const Pilot& pilot, const PoolStatus& status, Instant now);

/// The profile's pools, and then any others that have pilots. `tended` is empty when no pass was made. Pilots
/// have the load that was stored last; see refresh_pilot_loads().
std::vector<PoolStatus> pool_statuses(const Site& site, const PoolsReport& tended);

}  // namespace rq
