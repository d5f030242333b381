// The rank key `load`: how much of the user's work each queue already has.
#pragma once

#include <array>

#include "rq/plan/planner.hpp"
#include "rq/plan/rank.hpp"

namespace rq {

/// Puts the cores, memory and GPUs of some competing queues on one scale.
class LoadScale {
 public:
  LoadScale(const LimitBook& book, const Request& request) : book_(book), request_(request) {}

  /// Every competitor must be added before the first is weighed.
  void add(const Placement& candidate);
  /// The load of its fullest resource, and then of the other two.
  Score weigh(const Placement& candidate) const;

 private:
  /// Cores, memory and GPUs.
  using Triple = std::array<double, 3>;

  /// How much of each goes with one core on the largest node.
  Triple per_core() const;

  const LimitBook& book_;
  const Request& request_;
  Triple largest_node_{};
  std::array<bool, 3> all_limited_{true, true, true};
};

}  // namespace rq
