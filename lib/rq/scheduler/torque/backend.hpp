#pragma once

#include "rq/scheduler/scheduler.hpp"

namespace rq::torque {

/// Torque.
Backend backend();

}  // namespace rq::torque
