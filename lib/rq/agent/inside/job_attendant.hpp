// The agent beside a job that has an allocation to itself.
#pragma once

#include <optional>

#include "rq/agent/messages.hpp"

namespace rq {

struct AttendedJob {
  Strings argv;
  JobId id = 0;
  /// On this node.
  Count gpus = 0;
  int warning_signal = 0;
  std::optional<Seconds> warn_after;
  /// Empty if it is not to be measured.
  Path records;
};

/// Runs the job, passes signals on to it, and ends as it ends. No fault in measuring reaches it.
[[noreturn]] void attend_job(const AttendedJob& job);

}  // namespace rq
