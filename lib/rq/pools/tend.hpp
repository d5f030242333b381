// Keeps each pool's pilots in step with its demand.
#pragma once

#include <string>
#include <vector>

#include "rq/plan/limits.hpp"
#include "rq/pools/store.hpp"
#include "rq/site/site.hpp"

namespace rq {

/// Like pilots that a pass sent or cancelled or, in a dry run, would have.
struct PilotAction {
  /// "send", "cancel_surplus" or "cancel_idle".
  std::string action;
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
};

/// `earlier` has what this pass has sent to each queue already.
PoolsReport tend_pools(Session& session, const LimitBook& earlier);

/// Ends the pause or back-off of these pools, or of all. Throws InputError for a name that the profile lacks.
void resume_pools(Session& session, const Strings& names);

}  // namespace rq
