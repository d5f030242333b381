#include "rq/dispatch/adopt.hpp"

namespace rq {

void adopt_jobs(Session& /*session*/, const SyncReport& /*synced*/) {}

}  // namespace rq
