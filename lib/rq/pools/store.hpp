#pragma once

#include <optional>
#include <string>
#include <vector>

#include "rq/ledger/ledger.hpp"
#include "rq/model/job.hpp"
#include "rq/pools/pilot.hpp"

namespace rq {

struct PoolRecord {
  std::string name;
  /// When the last pass found what follows.
  std::optional<Instant> tended;
  /// Units of waiting work. Empty without a demand command, or when that failed.
  std::optional<Count> demand;
  Count covered = 0;
  Count no_fit = 0;
  /// The work that fits nowhere and why, one kind to a line.
  std::string misfits;
  /// Why no more pilots were sent.
  std::string reason;
  std::string demand_error;
  PoolHealth health;
};

/// Starts the notes on a new job of a pool.
void note_pilot(Ledger& ledger, const Job& job);

/// A blank one if the ledger has none.
PoolRecord pool_record(Ledger& ledger, const std::string& site, const std::string& name);
void save_pool_record(Ledger& ledger, const std::string& site, const PoolRecord& record);

/// The pools that have unfinished pilots, whether or not the profile still has them.
Strings pools_with_pilots(Ledger& ledger, const std::string& site);
/// The pool's unfinished pilots, oldest first.
std::vector<Pilot> live_pilots(Ledger& ledger, const std::string& site, const std::string& pool);
/// The running pilots of all pools whose load was read longest ago, or never.
std::vector<Pilot> pilots_longest_unread(Ledger& ledger, const std::string& site, std::size_t most);

void save_pilot_load(Ledger& ledger, JobId pilot, const PilotLoad& load);
/// Starts the idle time of all the pool's pilots afresh.
void forget_quiet_spells(Ledger& ledger, const std::string& site, const std::string& pool);

/// The pilots that have ended, or were running at least `old_enough` when last seen, and are not judged yet.
std::vector<PilotFate> unjudged_pilots(Ledger& ledger, const std::string& site, const std::string& pool,
                                       Seconds old_enough);
void mark_judged(Ledger& ledger, JobId pilot);
/// Drops the notes on pilots that are judged and over.
void forget_ended_pilots(Ledger& ledger);

}  // namespace rq
