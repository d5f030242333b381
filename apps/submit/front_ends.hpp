// rq's own sbatch, squeue, sacct and scancel. They are links to rq-submit, which goes by the name it is
// called by.
#pragma once

#include <optional>
#include <span>

namespace rq::cli {

/// The status to exit with, if this process was called as one of them.
std::optional<int> run_as_front_end(std::span<char*> argv);

}  // namespace rq::cli
