// What is free and what waits, from qhost and qstat.
#pragma once

#include "rq/scheduler/gridengine/qstat.hpp"

namespace rq::gridengine {

/// `hosts` are from `qhost -xml -q -F`, and `entries` are everybody's jobs.
ClusterSnapshot snapshot_of(const std::vector<Host>& hosts, const std::vector<QueueEntry>& entries,
                            const Dialect& dialect, Instant now);

}  // namespace rq::gridengine
