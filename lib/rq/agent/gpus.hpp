// What nvidia-smi says of a node's GPUs, and what follows from it for one job. Pure.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "rq/agent/messages.hpp"

namespace rq {

struct GpuState {
  std::string index;
  std::string uuid;
  /// A GPU that is divided by MIG does not say.
  std::optional<Count> percent;
  std::optional<Bytes> mem;
};
using GpuListing = std::vector<GpuState>;

Strings gpu_query();
/// Lines that are not a GPU's are left out.
GpuListing read_gpu_listing(std::string_view text);

/// The job's `count` GPUs, by its CUDA_VISIBLE_DEVICES. None unless all of them can be told.
GpuListing own_gpus(const GpuListing& listing, const Strings& visible, Count count);

/// Adds up the samples of one job's GPUs.
class GpuTally {
 public:
  /// A sample stands for the time since the one before. An empty one is a call that failed.
  void add(const GpuListing& own, Milliseconds age);
  void fill(Reading& reading, Milliseconds age) const;

 private:
  Milliseconds last_age_{};
  Milliseconds known_{};
  /// Over the time that is known.
  double busy_ms_ = 0;
  std::optional<Count> percent_;
  std::optional<Bytes> peak_mem_;
  std::map<std::string, Milliseconds> idle_since_;
};

}  // namespace rq
