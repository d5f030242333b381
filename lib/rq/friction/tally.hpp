#pragma once

#include <cstddef>

#include "rq/friction/figures.hpp"

namespace rq {

/// Integrates states of a node group over time, for both sources of friction.
class FrictionTally {
 public:
  explicit FrictionTally(TimeRange range);

  /// The node group was in this state from `state.time` to `until`. Calls go forward in time.
  void add(const NodeGroupSample& state, Instant until);
  Friction result() const;

 private:
  void enter_hour(Instant instant);

  Friction friction_;
  std::size_t hour_ = 0;
  Instant hour_end_ = distant_past;
};

}  // namespace rq
