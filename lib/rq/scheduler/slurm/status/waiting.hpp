// What the reasons of waiting jobs mean, and when nodes will be away.
#pragma once

#include <string_view>

#include "rq/scheduler/types.hpp"

namespace rq::slurm {

/// For Backend::explain_wait.
WaitCause explain_wait(std::string_view reason);

/// From `scontrol --oneliner show reservation`: the first maintenance that has yet to end and has one of
/// these nodes, or any nodes if they are not known.
std::optional<TimeRange> first_maintenance(std::string_view reservations, const Strings& nodes, Instant now);

}  // namespace rq::slurm
