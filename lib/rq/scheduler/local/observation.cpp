#include "rq/scheduler/local/observation.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "rq/os/identity.hpp"

namespace rq::local {
namespace {

Observation observe_request(const Batch& batch, Count index, const Allotment& allotment) {
  return {.token = batch.token,
          .shows_token = true,
          .base_id = std::to_string(batch.id),
          .job_id = batch.job_id(index),
          .index = batch.is_array ? std::optional{index} : std::nullopt,
          .name = batch.name,
          .user = os::login_name(),
          .account = batch.account,
          .partition = allotment.partition,
          .submitted = batch.submitted,
          .eligible = batch.tasks.throttle ? std::nullopt : std::optional{batch.submitted},
          .held = {.nodes = 1,
                   .cores = allotment.cores,
                   .mem = allotment.mem,
                   .gpus = allotment.gpus,
                   .time = allotment.time},
          .all_runs = true};
}

}  // namespace

Observation observe_waiting(const Batch& batch, Count index, const Allotment& allotment) {
  Observation seen = observe_request(batch, index, allotment);
  seen.reason = batch.tasks.throttle ? "waiting for cores, memory or its array's throttle"
                                     : "waiting for cores or memory";
  if (batch.host != os::host_name()) seen.reason += " on " + batch.host;
  return seen;
}

Observation observe_progress(const Batch& batch, Count index, const Progress& progress, Instant now) {
  Observation seen = observe_request(batch, index, progress.allotment);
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
          .cores = progress.allotment.cores,
          .gpus = progress.allotment.gpus,
          .nodes = 1,
          .mem = progress.allotment.mem};
  if (seen.settled) {
    run.ended = progress.noted;
    run.exit_code = progress.exit_code;
    run.cpu = progress.cpu;
    run.peak_mem = progress.peak_mem;
  } else {
    run.elapsed += std::max(now - progress.noted, 0s);
    if (batch.host != os::host_name()) {
      seen.reason = fmt::format("on {}, last seen at {}", batch.host, format_instant(progress.noted));
    }
  }
  seen.runs.push_back(run);
  return seen;
}

}  // namespace rq::local
