#pragma once

#include "rq/scheduler/slurm/inventory.hpp"
#include "rq/scheduler/types.hpp"

namespace rq::slurm {

/// The queues that the inventory offers this user.
Discovery discovery_of(const Inventory& inventory);

}  // namespace rq::slurm
