#pragma once

#include "rq/scheduler/local/store.hpp"

namespace rq::local {

/// Makes sure that this host has a runner, and that it looks at its inbox. Post first, then call this.
void wake_runner(const Store& store);

}  // namespace rq::local
