#pragma once

#include <cstdint>
#include <optional>

#include "rq/friction/figures.hpp"
#include "rq/input/swf.hpp"

namespace rq {

/// Nothing for a row that shows no whole job running at a known time on known processors.
inline std::optional<FrictionJob> to_friction_job(const SwfJob& job, bool mine) {
  if (job.is_partial() || !job.submitted || !job.wait || job.run <= 0s || job.processors <= 0)
    return std::nullopt;
  const Instant start = *job.submitted + *job.wait;
  return FrictionJob{.eligible = *job.submitted,
                     .start = start,
                     .end = start + *job.run,
                     .requested_time = job.requested_time.value_or(0s),
                     .processors = static_cast<std::int32_t>(*job.processors),
                     .mine = mine};
}

}  // namespace rq
