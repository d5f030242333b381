#pragma once

#include "rq/scheduler/scheduler.hpp"

namespace rq::gridengine {

Backend backend();

}  // namespace rq::gridengine
