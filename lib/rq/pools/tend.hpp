// Keeps each pool's pilots in step with its demand.
#pragma once

#include <string>
#include <vector>

#include "rq/plan/limits.hpp"
#include "rq/pools/demand.hpp"
#include "rq/pools/store.hpp"
#include "rq/site/site.hpp"

namespace rq {

/// Like pilots that a pass sent or cancelled.
struct PilotAction {
  enum class Kind { send, cancel_surplus, cancel_idle };

  Kind kind = Kind::send;
  std::string queue;
  Grant grant;
  Count count = 1;
};

struct PoolPass {
  PoolRecord record;
  std::vector<PilotAction> actions;
};

struct PoolsReport {
  /// A pass was made, and the scheduler answered.
  bool tended = false;
  /// Without the pools that another process was tending.
  std::vector<PoolPass> pools;
  /// What stopped a pool. The others were still tended.
  Strings faults;
};

/// `earlier` has what this pass has sent to each queue already.
PoolsReport tend_pools(const Site& site, const LimitBook& earlier, const DemandSource& demand);

/// Ends the pause or back-off of these pools, or of all. Throws InputError for a name that the profile lacks.
void resume_pools(const Site& site, const Strings& names);

}  // namespace rq
