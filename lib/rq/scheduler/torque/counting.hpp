// How a Torque job is counted, in each of the forms that qsub takes.
#pragma once

#include "rq/scheduler/pbs/options.hpp"
#include "rq/scheduler/types.hpp"

namespace rq::torque {

/// Sets `directives.size`, all but its time, and the QOS. Throws InputError.
void count_request(const pbs::OptionList& options, Directives& directives);

}  // namespace rq::torque
