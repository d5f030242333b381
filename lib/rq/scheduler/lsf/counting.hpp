// The most that a job can hold by bsub's options.
#pragma once

#include <optional>

#include "rq/scheduler/lsf/options.hpp"

namespace rq::lsf {

/// Adds a warning for each option that cannot be counted exactly. Throws InputError.
Size count_options(const Options& options, const Dialect& dialect, Strings& warnings);

/// What `affinity[core(4)]` binds each slot to. Nothing for sockets and NUMA nodes, which differ by host.
std::optional<Count> cores_per_slot(const Requirement& requirement);

/// The resources in `rusage` that count GPUs.
Strings gpu_resources(const Dialect& dialect);

}  // namespace rq::lsf
