// How Torque sizes a job: `-l nodes=`, with memory beside it.
#pragma once

#include <string>

#include "rq/scheduler/pbs/options.hpp"
#include "rq/scheduler/types.hpp"

namespace rq::torque {

/// Which of `mem=` and `pmem=` the site wants.
enum class MemoryForm { automatic, per_job, per_core };

/// Throws InputError.
Directives read_nodes_options(pbs::Options options);

/// The options for a grant, with the other resources that directives ask for.
Strings nodes_arguments(const Grant& grant, const std::string& qos, pbs::Resources others, MemoryForm form);

/// The value for `-t`.
std::string format_array(const Array& array);

}  // namespace rq::torque
