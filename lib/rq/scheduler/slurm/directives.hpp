// What sbatch's options ask for. See Scheduler for the contracts.
#pragma once

#include <functional>
#include <string_view>

#include "rq/scheduler/types.hpp"

namespace rq::slurm {

/// Whether a name that -M gives is that of the cluster which rq follows.
using IsOwnCluster = std::function<bool(const std::string& name)>;

Directives script_directives(std::string_view script, const IsOwnCluster& is_own = nullptr);
Directives listed_directives(const Strings& directives, const IsOwnCluster& is_own = nullptr);
Directives environment_directives(const os::Environment& environment, const IsOwnCluster& is_own = nullptr);

}  // namespace rq::slurm
