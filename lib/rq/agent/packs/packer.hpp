// Puts the jobs that wait for a pack into packs, and sends those. Jobs that can share one stand in one line.
#pragma once

#include <span>

#include "rq/jobs/dispatch/dispatch_options.hpp"
#include "rq/jobs/dispatch/outgoing.hpp"
#include "rq/site/profile_sites.hpp"

namespace rq {

/// The part of a pass. It leaves a line to gather while jobs are still arriving. Gives the number of jobs
/// packed.
Count send_packs(const Site& site, ProfileSites& sites);

/// For the jobs that a command has just dispatched, which are then as the ledger has them.
void pack_at_once(const Site& site, std::span<OutgoingJob> jobs, const Bundle* bundle);

}  // namespace rq
