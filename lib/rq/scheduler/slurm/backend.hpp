#pragma once

#include "rq/scheduler/scheduler.hpp"

namespace rq::slurm {

Backend backend();

}  // namespace rq::slurm
