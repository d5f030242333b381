// Routing queues, which pass each job on to the first of their destinations that takes it.
#pragma once

#include <string_view>
#include <vector>

#include "rq/scheduler/pbs/cluster.hpp"

namespace rq::pbs {

/// The queue of this name, or the default one for none, if it routes. Otherwise null.
const Record* routing_queue(const Cluster& cluster, std::string_view name);

/// The queues in which a job that is sent to `queue` can run: itself, or the ends of its routes.
std::vector<const Record*> destinations(const Cluster& cluster, const Record& queue);

/// Whether the queue of this name is `route` or one of its ends. No name stands for the default queue.
bool leads_to(const Cluster& cluster, const Record& route, std::string_view name);

/// The first destination whose bounds hold a job of this size; null if there is none.
const Record* destination_for(const Cluster& cluster, const Record& route, const Grant& size);

}  // namespace rq::pbs
