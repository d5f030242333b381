#pragma once

#include <memory>
#include <optional>

#include "rq/scheduler/types.hpp"

namespace rq::simulator {

class SimulatedAgent;

/// What a job does once it runs.
struct Behaviour {
  Seconds duration = 1min;
  Bytes mem = MiB * 100;
  int exit_code = 0;
  /// It keeps one core busy for so long, and then idles. Without this, its load is unknown.
  std::optional<Seconds> busy_for;
};

/// One job, or one task of an array.
struct Task {
  /// All that the scheduler tells of it.
  Observation record;
  /// The ledger's job as it was when it was sent. Its id is 0 for another tool's job.
  Job job;
  Grant grant;
  Strings directives;
  std::optional<Count> throttle;
  Behaviour behaviour;
  /// The scheduler lost it while it waited, and has no record of it.
  bool forgotten = false;
  /// For a pack.
  std::shared_ptr<SimulatedAgent> agent;

  bool is_live() const { return !forgotten && !is_final(record.state); }
  /// Where it runs, or all the partitions in which it may start.
  Strings partitions() const { return word_list(record.partition, ","); }
  Count core_seconds() const;
};

}  // namespace rq::simulator
