// Which parts of a request are rq's own decisions, and may replace what the user wrote.
#pragma once

#include "rq/plan/resolve.hpp"

namespace rq {

/// `size` is the request under its classes, from which `resolved.requested` came.
Decided decided_by_rq(const ResolvedRequest& resolved, const Size& size);

/// Throws InputError for flags that would resize a job of unlike parts.
void check_resizable(const Request& request);

/// Throws InputError for rq's own --gpus on several nodes, which people mean in two ways.
void check_gpus_are_clear(const ResolvedRequest& resolved, const Size& size);

}  // namespace rq
