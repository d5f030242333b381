// HTCondor has slots where others have queues.
#pragma once

#include <vector>

#include "rq/scheduler/htcondor/ads.hpp"

namespace rq::htcondor {

const Projection& slot_projection();

/// One queue for each shape of slot that has this architecture and this FileSystemDomain.
Discovery discover_shapes(const std::vector<Ad>& slots, std::string_view architecture,
                          std::string_view file_system);

/// The whole pool as one, with no partition.
Topology topology_of(const std::vector<Ad>& slots);

}  // namespace rq::htcondor
