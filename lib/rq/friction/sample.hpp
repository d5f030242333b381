#pragma once

#include <optional>

#include "rq/base/calendar.hpp"
#include "rq/base/number.hpp"

namespace rq {

/// A node group at one moment. The waiting jobs are those that wait for resources.
struct NodeGroupSample {
  Instant time;
  /// Mine included.
  Count busy_cores = 0;
  Count my_cores = 0;
  Count my_waiting = 0;
  Count others_waiting = 0;
  /// Those of `others_waiting` for which is_blocked_by_me() holds.
  std::optional<Count> others_blocked;
  std::optional<Count> capacity;
  /// Cores of my work that my own limits kept from being submitted.
  std::optional<Count> my_held_back_cores;
  /// The longest time that it may stand for, where that is known.
  std::optional<Seconds> span;
};

}  // namespace rq
