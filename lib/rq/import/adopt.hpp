#pragma once

#include "rq/jobs/sync.hpp"

namespace rq {

/// Brings in the user's jobs that another tool submitted.
void adopt_jobs(const Site& site, const SyncReport& synced);

}  // namespace rq
