#pragma once

#include "rq/scheduler/scheduler.hpp"

namespace rq::htcondor {

Backend backend();

}  // namespace rq::htcondor
