// A pilot is a job of a pool: an allocation that runs one worker of another system on each of its nodes.
#pragma once

#include <optional>
#include <string>

#include "rq/model/job.hpp"

namespace rq {

/// A job's CPU time since it started, at one moment.
struct CpuReading {
  Instant time;
  Milliseconds cpu{};
};

/// What is known of a running pilot's load, over all its nodes.
struct PilotLoad {
  /// When the scheduler was last asked, whether or not it knew.
  std::optional<Instant> asked;
  std::optional<CpuReading> last;
  std::optional<Bytes> mem;
  std::optional<double> busy_cores;
  /// Where the next figure for `busy_cores` is measured from.
  std::optional<CpuReading> window;
  /// Since then it has had neither demand nor load.
  std::optional<CpuReading> quiet;
  /// Since then it has had no load, whatever the demand.
  std::optional<CpuReading> idle;
};

struct Pilot {
  /// Pools can have thousands, so only its ids, state, labels, start, request and grant are read. Its version
  /// matches no row, so that it cannot be saved.
  Job job;
  PilotLoad load;

  const Grant& grant() const { return *job.grant; }
};

/// A pilot whose end, or whose age, may say whether the pool works.
struct PilotFate {
  JobId id = 0;
  State state = State::running;
  bool cancel_requested = false;
  /// Pre-empted, or its node failed.
  bool interrupted = false;
  Seconds lifetime{};
  std::optional<int> exit_code;
  std::optional<Count> demand_when_sent;
};

/// The failures of a pool since it last worked.
struct PoolHealth {
  Count refusals = 0;
  Count deaths = 0;
  /// Pilots with a lower id were sent before the last failure was known, so they are part of it.
  JobId counted_from = 0;
  std::string last_failure;
  /// Nothing is sent before this.
  std::optional<Instant> resumes;
  /// It has reached `max_failures`, and has not worked since.
  bool paused = false;

  Count failures() const { return refusals + deaths; }
  bool holds_back(Instant now) const { return resumes > now; }
};

}  // namespace rq
