#pragma once

#include <optional>

#include "rq/agent/gpus.hpp"
#include "rq/agent/inside/spawn.hpp"

namespace rq {

/// Calls nvidia-smi now and then, and never waits for it. Times are the agent's age. A result that is empty
/// stands for a call that failed.
class GpuProbe {
 public:
  GpuProbe() = default;
  GpuProbe(const GpuProbe&) = delete;
  GpuProbe& operator=(const GpuProbe&) = delete;
  ~GpuProbe() { stop(); }

  /// Starts a call if one is due, and gives up on one that hangs.
  std::optional<GpuListing> tend(Milliseconds now);
  void stop() const;
  bool owns(pid_t pid) const { return pid == pid_; }
  /// For the child that it owns.
  GpuListing finish(const EndedChild& child, Milliseconds now);

 private:
  std::optional<pid_t> pid_;
  os::Descriptor output_;
  /// Of the next call, or of giving up on this one.
  Milliseconds due_ = 1s;
};

/// The GPUs that the scheduler has given to this process.
Strings visible_gpus();

}  // namespace rq
