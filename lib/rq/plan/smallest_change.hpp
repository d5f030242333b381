#pragma once

#include <string>

#include "rq/plan/resolve.hpp"

namespace rq {

struct RequestChange {
  /// "--mem 1904M".
  std::string flags;
  /// The queue that the job would then fit.
  std::string queue;
};

/// For the queue that needs the least change, if there is one.
std::optional<RequestChange> smallest_change(const Profile& profile, const ResolvedRequest& resolved);

}  // namespace rq
