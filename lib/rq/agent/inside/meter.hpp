#pragma once

#include <functional>

#include "rq/agent/gpus.hpp"
#include "rq/agent/inside/spawn.hpp"
#include "rq/os/process_tree.hpp"

namespace rq {

/// A sampler rests so many times as long as it has worked. There are three, which together stay under 0.5% of
/// a core.
inline constexpr Count rest_for_each_sample = 700;
/// Does the work, and gives the rest that it has earned.
Milliseconds rest_after(const std::function<void()>& work);

/// The use of one job or task. Times are its age.
class Meter {
 public:
  Milliseconds next_sample() const { return next_sample_; }
  /// `find` gives its processes, with the CPU time of those that have ended.
  void sample(Milliseconds age, const std::function<os::ProcessTree()>& find);
  /// The kernel's own count, which has what samples miss. `cpu` is that of the whole job.
  void take_end(const EndedChild& child, Milliseconds cpu);
  Reading reading(Milliseconds age) const;
  /// True at ever longer intervals.
  bool take_turn_to_record(Milliseconds age);

  GpuTally gpus;

 private:
  Reading used_;
  Bytes most_mapped_;
  /// Often at first, for the sake of short jobs.
  Milliseconds next_sample_ = 50ms;
  Milliseconds next_record_ = 1s;
};

}  // namespace rq
