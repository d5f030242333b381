// The command by which a pilot starts a worker on each of its nodes.
#pragma once

#include "rq/profile/pool.hpp"
#include "rq/scheduler/scheduler.hpp"

namespace rq {

/// `shared_folder` is one that all the nodes see, for a launcher that leaves them no other way to talk.
Strings pilot_command(const Pool& pool, Count nodes, const Traits& traits, const Path& shared_folder);

}  // namespace rq
