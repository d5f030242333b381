// From a row of demand to the pilot that it calls for.
#pragma once

#include <string>
#include <vector>

#include "rq/pools/plan.hpp"

namespace rq {

/// What work needs of one node, or what is free on one.
struct NodeSpace {
  Count cores = 0;
  Count gpus = 0;
  Bytes mem;
  Bytes disk;

  bool holds(const NodeSpace& need) const {
    return cores >= need.cores && gpus >= need.gpus && mem >= need.mem && disk >= need.disk;
  }
  /// How many of `need`, which has at least one core.
  Count copies_of(const NodeSpace& need) const;
  void take(const NodeSpace& need, Count copies);
};

/// Memory and disk that a grant leaves to the site are not counted on.
NodeSpace space_of(const Grant& grant);

/// A row of demand while it is being served.
struct PoolWork {
  /// Its position in the demand.
  std::size_t row = 0;
  Count left = 0;
  /// One unit, with the margin.
  Grant unit;
  NodeSpace space;
  /// What a pilot must be labelled with; an empty account is any.
  std::string account;
  std::string user;
  /// By position in the profile: where it may run.
  std::vector<bool> allowed;

  /// For a pilot of its own. It lists the queues that would grant enough.
  Request pilot;
  /// What that pilot asks for, with the class and the defaults filled in.
  NodeSpace asked;
  /// Why there can be no such pilot.
  std::string misfit;

  /// A unit gets its nodes to itself.
  bool takes_nodes() const { return unit.nodes > 1 || unit.exclusive; }
};

PoolWork work_for(const Profile& profile, const Pool& pool, const DemandRow& row, bool has_launcher,
                  Advisor* advisor);

/// The row that stands for a pilot which only `min_allocations` asks for.
DemandRow floor_row(const Pool& pool, const std::string& user);

/// Stable, so rows that `order` does not tell apart stay as they were printed.
void sort_for_service(std::vector<PoolWork>& work, const std::vector<ServiceKey>& order);

}  // namespace rq
