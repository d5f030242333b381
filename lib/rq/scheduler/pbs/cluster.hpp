// What the server, queue and node records of PBS and Torque say about a cluster.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "rq/scheduler/pbs/jobs.hpp"
#include "rq/scheduler/types.hpp"

namespace rq::pbs {

struct Cluster {
  JobDialect dialect;
  Record server;
  std::vector<Record> queues;
  std::vector<Record> nodes;
};

Discovery discovery_of(const Cluster& cluster, std::string_view user, const Strings& groups);
Topology topology_of(const Cluster& cluster);

/// How long the server keeps a finished job; zero without history.
Seconds history_duration(const Record& server, Product product);

}  // namespace rq::pbs
