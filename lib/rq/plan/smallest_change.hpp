#pragma once

#include <string>

#include "rq/plan/resolve.hpp"

namespace rq {

/// "--mem 1904M would fit queue small", for the queue that needs the least change; empty if there is none.
std::string smallest_change(const Profile& profile, const ResolvedRequest& resolved);

}  // namespace rq
