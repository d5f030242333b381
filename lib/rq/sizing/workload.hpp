// What the user's other classes say about sizing this one: how much it is worth to avoid a kill.
#pragma once

#include <chrono>
#include <cstddef>
#include <deque>
#include <optional>

#include "rq/base/bytes.hpp"

namespace rq {

/// Enough jobs to span the steps of a workflow, and few enough to read at each submission.
inline constexpr std::size_t workload_window = 1024;

/// Memory times the time for which it is held.
struct MemoryTime {
  double byte_seconds = 0;
};

/// The user's latest completed jobs at one site, of all classes.
class Workload {
 public:
  /// Oldest first. A peak that is not positive is no measurement, and is ignored.
  void add(Bytes peak, std::chrono::duration<double> runtime);
  /// The mean, with the largest job cut down to the next. Nothing for fewer than two jobs.
  std::optional<MemoryTime> typical_job() const;

 private:
  std::deque<MemoryTime> jobs_;
};

}  // namespace rq
