// What LSF's commands say about a cluster.
#pragma once

#include <string>

#include "rq/scheduler/lsf/requirement.hpp"

namespace rq::lsf {

/// The output of each command; any but the first may be empty.
struct ClusterText {
  std::string queues;      ///< bqueues -l
  std::string slots;       ///< bhosts -o "host_name status max njobs" -json
  std::string hosts;       ///< lshosts -w
  std::string gpus;        ///< lshosts -gpu
  std::string groups;      ///< bmgroup -r -w
  std::string parameters;  ///< bparams -a
  std::string identity;    ///< lsid
  std::string config;      ///< the file lsf.conf
};

Discovery discovery_of(const ClusterText& cluster);
Topology topology_of(const ClusterText& cluster);
/// Only slots are counted. `jobs` are everybody's.
ClusterSnapshot snapshot_of(const ClusterText& cluster, const QueueSample& jobs);

/// Whether the parameters keep other people's jobs from a user.
bool hides_other_jobs(std::string_view parameters);

}  // namespace rq::lsf
