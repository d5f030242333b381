// The agent in a pack.
#pragma once

#include "rq/base/duration.hpp"
#include "rq/os/files.hpp"

namespace rq {

struct PackTerms {
  Path folder;
  Count slots = 1;
  Seconds linger{};
  Seconds time_left{};
};

/// Gives the exit status, which is 0 however the tasks end. Throws Error when it cannot keep its records,
/// since a task that leaves none would be run again.
int run_pack(const PackTerms& terms);

}  // namespace rq
