// Several pools that serve one demand. Each unit of it needs room in only one of them.
#pragma once

#include <span>
#include <vector>

#include "rq/pools/plan.hpp"

namespace rq {

/// For each of the profile's pools, the first that has the same demand, which may be itself.
std::vector<const Pool*> demand_owners(const Profile& profile);

struct SharingPool {
  const Pool* pool = nullptr;
  /// Oldest first.
  std::vector<Pilot> pilots;
};

struct DemandShare {
  /// What the pool's own pilots have room for, and what no pool's have.
  std::vector<DemandRow> rows;
  /// The other units, and the pools whose pilots have room for them.
  Count elsewhere = 0;
  Strings other_pools;
};

/// The part of `whole.demand` that is left to `pool`. `sharers` are in file order, and include it.
DemandShare share_of(const Profile& profile, const Pool& pool, std::span<const SharingPool> sharers,
                     const PoolSituation& whole, Advisor* advisor = nullptr);

}  // namespace rq
