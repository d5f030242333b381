// How a Torque job is asked for: the user's resources, with what rq decided written into them.
#pragma once

#include <string>

#include "rq/scheduler/pbs/options.hpp"
#include "rq/scheduler/types.hpp"

namespace rq::torque {

/// The resources by which the site wants memory asked for, such as {"pmem", "vmem"}. None leaves it to rq.
using MemoryForm = Strings;

/// The user's resources, changed only where rq decided. The time is left alone. Throws InputError.
pbs::Resources resized_nodes(const pbs::OptionList& options, const SentSize& sent, const MemoryForm& form);

/// The value for `-t`.
std::string format_array(const Array& array);

}  // namespace rq::torque
