// rq-submit --intercept: runs a workflow manager, and makes passes for as long as it runs.
#pragma once

#include "common/program.hpp"
#include "rq/jobs/submit.hpp"

namespace rq::cli {

/// `request.words` is the manager's command, and the rest is for each of its jobs. With `waits`, a manager
/// that succeeds is followed by a wait for those.
Exit intercept(Program& program, SubmitRequest request, bool waits);

}  // namespace rq::cli
