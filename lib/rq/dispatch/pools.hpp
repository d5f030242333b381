#pragma once

#include "rq/dispatch/session.hpp"
#include "rq/plan/limits.hpp"

namespace rq {

struct PoolsReport {};

/// `earlier` has what this pass has sent to each queue already; `listed` is whether it listed the queue.
PoolsReport tend_pools(Session& session, const LimitBook& earlier, bool listed);

}  // namespace rq
