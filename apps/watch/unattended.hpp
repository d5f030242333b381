// rq-watch --detach and --as-job
#pragma once

#include "watch/follow.hpp"

namespace rq::cli {

/// Returns once a watcher runs or is queued. In the watcher itself, it returns when that leaves.
Exit watch_unattended(Program& program, FollowCommand command, bool as_job);

}  // namespace rq::cli
