// What rq says to `scontrol update`.
#pragma once

#include "rq/scheduler/slurm/arguments.hpp"
#include "rq/scheduler/types.hpp"

namespace rq::slurm {

/// The `Key=value` words; none if nothing changes. Throws UnsupportedError.
Strings update_fields(const Change& change, MemoryStyle style);

/// For Scheduler::can_edit().
bool is_editable(const std::string& directive, bool removes);

}  // namespace rq::slurm
