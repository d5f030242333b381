// What sbatch's options ask for. See Scheduler for the contracts.
#pragma once

#include <string_view>

#include "rq/scheduler/types.hpp"

namespace rq::slurm {

Directives script_directives(std::string_view script);
Directives listed_directives(const Strings& directives);
Directives environment_directives(const os::Environment& environment);

}  // namespace rq::slurm
