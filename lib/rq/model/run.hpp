#pragma once

#include <optional>
#include <string>

#include "rq/base/bytes.hpp"
#include "rq/base/calendar.hpp"
#include "rq/model/state.hpp"

namespace rq {

/// One stretch during which a job held resources. Amounts are totals over its nodes; empty is unknown.
struct Run {
  Instant started;
  std::optional<Instant> ended;
  /// The time that is billed, which leaves out suspension; so far, if it still runs.
  Seconds elapsed{};
  /// `running`, or how it ended; `pending` if the job then went back into the queue.
  State state = State::running;
  /// It was stopped through no fault of its own: pre-empted, or its node failed.
  bool interrupted = false;
  /// The job's own exit status, or 128 plus the signal that killed it.
  std::optional<int> exit_code;

  /// What was billed. Where these are empty, the grant stands in.
  std::optional<Count> cores;
  std::optional<Count> gpus;
  std::optional<Count> nodes;
  std::optional<Bytes> mem;

  std::optional<Milliseconds> cpu;
  /// Of all tasks together, never of the largest alone.
  std::optional<Bytes> peak_mem;

  bool operator==(const Run&) const = default;
};

}  // namespace rq
