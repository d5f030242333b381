// What is free and what waits, from the records of nodes, queues and reservations.
#pragma once

#include "rq/scheduler/pbs/cluster.hpp"

namespace rq::pbs {

/// The nodes alone. `reservations` is the output of `pbs_rstat -f`.
ClusterSnapshot snapshot_of(const Cluster& cluster, std::string_view reservations, Instant now);

/// Whether everybody's jobs can be listed, and are few enough for that to be quick.
bool has_short_listing(const Cluster& cluster);

/// In place of that listing: as many small jobs as each queue counts as queued.
void add_queued_counts(ClusterSnapshot& snapshot, const Cluster& cluster);

}  // namespace rq::pbs
