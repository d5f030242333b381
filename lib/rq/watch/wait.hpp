#pragma once

#include <optional>
#include <vector>

#include "rq/model/job.hpp"
#include "rq/site/site.hpp"

namespace rq {

/// Makes passes until the jobs have ended, and names those that did not succeed. Throws UnreachableError when
/// the scheduler stays silent for ten times `command_timeout`, and Error when `timeout` runs out.
Exit wait_for_jobs(Session& session, const std::vector<JobId>& ids,
                   std::optional<Seconds> timeout = std::nullopt);

}  // namespace rq
