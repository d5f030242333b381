// What the job ads of condor_q and condor_history mean.
#pragma once

#include <optional>
#include <vector>

#include "rq/scheduler/htcondor/ads.hpp"

namespace rq::htcondor {

const Projection& job_projection();

/// `now` stands in where the schedd does not give its own time. Throws UnreachableError for an ad without
/// its ids or status.
Observation observe_job(const Ad& ad, bool in_history, Instant now);

/// Nothing unless the job runs and has been measured.
std::optional<LiveLoad> load_of(const Ad& ad);

const Projection& sample_projection();
QueueSample sample_of(const std::vector<Ad>& ads, std::string_view user);

/// An expression that is true of a job which HTCondor holds for a fault, rather than at somebody's wish.
inline constexpr std::string_view held_for_fault = "JobStatus == 5 && !member(HoldReasonCode, {1, 15, 16})";

}  // namespace rq::htcondor
