#pragma once

#include <optional>

#include "rq/scheduler/local/records.hpp"

namespace rq::local {

/// A task that has not started, and would start with `allotment`.
Observation observe_waiting(const Batch& batch, Count index, const Allotment& allotment);

Observation observe_progress(const Batch& batch, Count index, const Progress& progress, Instant now);

}  // namespace rq::local
