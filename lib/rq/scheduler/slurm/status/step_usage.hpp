// What a job used, from what Slurm measured for each of its steps.
#pragma once

#include <optional>
#include <vector>

#include "rq/model/run.hpp"

namespace rq::slurm {

struct Step {
  /// The script's step and `extern` last as long as the job.
  bool is_script = false;
  std::optional<Instant> started;
  std::optional<Instant> ended;
  std::optional<Seconds> elapsed;
  std::optional<Count> nodes;
  std::optional<Count> tasks;

  Milliseconds cpu{};
  /// The sum of its tasks' peaks: 0 if it was not measured, nothing if only one task's is known.
  std::optional<Bytes> peak;
  /// Of its largest task, or 0.
  Bytes task_peak;
  /// 100 for each GPU that was busy throughout.
  std::optional<Count> gpu_percent;
  std::optional<Bytes> gpu_peak;
};

class StepUsage {
 public:
  void add(const Step& step);
  /// Fills in the CPU time, the peaks and the GPUs' use.
  void apply_to(Run& run) const;

 private:
  template <typename PeakOf>
  Bytes peak_over_time(PeakOf peak_of) const;
  std::optional<Milliseconds> gpu_time(const Run& run) const;

  Milliseconds cpu_{};
  std::vector<Step> steps_;
  bool peak_unknown_ = false;
};

}  // namespace rq::slurm
