#include "rq/dispatch/pools.hpp"

namespace rq {

PoolsReport tend_pools(Session& /*session*/, const LimitBook& /*earlier*/, bool /*listed*/) { return {}; }

}  // namespace rq
