#pragma once

#include "rq/scheduler/scheduler.hpp"

namespace rq::lsf {

/// IBM Spectrum LSF 10.1.
Backend backend();

}  // namespace rq::lsf
