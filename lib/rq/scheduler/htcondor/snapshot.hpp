// What is free and what waits, from the slots and this schedd's jobs.
#pragma once

#include "rq/scheduler/htcondor/ads.hpp"

namespace rq::htcondor {

const Projection& free_slot_projection();
const Projection& idle_job_projection();

/// `slots` has no dynamic ones, and `idle_jobs` only jobs that wait.
ClusterSnapshot snapshot_of(const std::vector<Ad>& slots, const std::vector<Ad>& idle_jobs);

}  // namespace rq::htcondor
