#pragma once

#include <optional>

#include "rq/base/bytes.hpp"
#include "rq/base/duration.hpp"

namespace rq {

/// What a job holds, or will hold, over all its nodes. Where the site decides memory or time, they are
/// estimates, or empty if there is nothing to estimate from.
struct Footprint {
  Count cores = 0;
  Count gpus = 0;
  std::optional<Bytes> mem;
  std::optional<Seconds> time;
  /// What one hour costs.
  double charge = 0;

  bool operator==(const Footprint&) const = default;
};

}  // namespace rq
