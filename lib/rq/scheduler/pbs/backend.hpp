#pragma once

#include "rq/scheduler/scheduler.hpp"

namespace rq::pbs {

/// PBS Pro and OpenPBS.
Backend backend();

}  // namespace rq::pbs
