// The scheduler for one machine. A *task* is one job of a submission. A *runner*
// exists while its host has work, and forks a *shepherd* to watch each task. They share only files; see
// store.hpp.
#pragma once

#include <optional>
#include <span>

#include "rq/scheduler/scheduler.hpp"

namespace rq::local {

Backend backend();

/// Each command's main calls this first, with all of its argv, because the runner is the same executable.
/// If this process was started as the runner, it gives the status to exit with.
std::optional<int> run_helper(std::span<char*> argv);

}  // namespace rq::local
