#include "rq/scheduler/local/observation.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "rq/os/identity.hpp"

namespace rq::local {
namespace {

Observation observe_request(const StoredSubmission& stored, Count index, const Allocation& allocation) {
  return {.token = stored.token,
          .shows_token = true,
          .base_id = std::to_string(stored.id),
          .job_id = stored.job_id(index),
          .index = stored.is_array ? std::optional{index} : std::nullopt,
          .name = stored.name,
          .user = os::login_name(),
          .account = stored.account,
          .partition = allocation.partition,
          .submitted = stored.submitted,
          .eligible = stored.tasks.throttle ? std::nullopt : std::optional{stored.submitted},
          .held = {.nodes = 1,
                   .cores = allocation.cores,
                   .mem = allocation.mem,
                   .gpus = allocation.gpus,
                   .time = allocation.time},
          .all_runs = true};
}

}  // namespace

Observation observe_waiting(const StoredSubmission& stored, Count index, const Allocation& allocation) {
  Observation seen = observe_request(stored, index, allocation);
  seen.reason = stored.tasks.throttle ? "waiting for cores, memory or its array's throttle"
                                      : "waiting for cores or memory";
  if (stored.host != os::host_name()) seen.reason += " on " + stored.host;
  return seen;
}

Observation observe_progress(const StoredSubmission& stored, Count index, const TaskProgress& progress,
                             Instant now) {
  Observation seen = observe_request(stored, index, progress.allocation);
  seen.state = progress.state;
  seen.reason = progress.reason;
  seen.settled = is_final(progress.state);
  if (!progress.started) {
    seen.ended = progress.noted;
    return seen;
  }
  Run run{.started = *progress.started,
          .elapsed = progress.elapsed,
          .state = progress.state,
          .interrupted = progress.interrupted,
          .cores = progress.allocation.cores,
          .gpus = progress.allocation.gpus,
          .nodes = 1,
          .mem = progress.allocation.mem,
          .node = stored.host};
  if (seen.settled) {
    run.ended = progress.noted;
    run.exit_code = progress.exit_code;
    run.cpu = progress.cpu;
    run.peak_mem = progress.peak_mem;
  } else {
    run.elapsed += std::max(now - progress.noted, 0s);
    if (stored.host != os::host_name()) {
      seen.reason = fmt::format("on {}, last seen at {}", stored.host, format_instant(progress.noted));
    }
  }
  seen.runs.push_back(run);
  return seen;
}

}  // namespace rq::local
