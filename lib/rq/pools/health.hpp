// When a pool backs off, and when a pilot counts as idle.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "rq/pools/pilot.hpp"
#include "rq/profile/pool.hpp"

namespace rq {

/// What one pass knows when it judges.
struct PoolMoment {
  Instant now;
  /// The id that the ledger's next job will get.
  JobId next_id = 0;
  std::optional<Count> demand;
};

/// Pilots that were sent together and die young are one failure, and none if another pilot proves healthy.
void judge_pilots(PoolHealth& health, const Pool& pool, std::span<const PilotFate> fates,
                  const PoolMoment& moment);

void note_refusal(PoolHealth& health, const Pool& pool, const std::string& message, const PoolMoment& moment);
/// That ends a run of refusals, but says nothing about pilots that die.
void note_acceptance(PoolHealth& health);

/// "paused until ...", or "backing off until ...", with the cause.
std::string describe_hold(const PoolHealth& health);

/// Adds a reading. With `for_backstop`, which means that there is no demand, it also keeps `load.quiet`.
void add_load_reading(PilotLoad& load, const Pilot& pilot, CpuReading reading, const Pool& pool,
                      bool for_backstop);

/// Whether its last reading ended `idle_timeout` without demand and without load.
bool has_idled_out(const Pilot& pilot, const Pool& pool);

}  // namespace rq
