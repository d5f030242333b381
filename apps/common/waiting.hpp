#pragma once

#include <optional>
#include <vector>

#include "common/program.hpp"
#include "rq/model/job.hpp"
#include "rq/watch/wait.hpp"

namespace rq::cli {

/// --wait: makes passes until the jobs have ended, and names those that did not succeed.
Exit await_jobs(Program& program, Site& site, const std::vector<JobId>& ids, WaitOptions options = {});

}  // namespace rq::cli
