#pragma once

#include <optional>

#include "rq/scheduler/local/records.hpp"

namespace rq::local {

/// A task that has not started, and would start with `allocation`.
Observation observe_waiting(const StoredSubmission& stored, Count index, const Allocation& allocation);

Observation observe_progress(const StoredSubmission& stored, Count index, const TaskProgress& progress,
                             Instant now);

}  // namespace rq::local
