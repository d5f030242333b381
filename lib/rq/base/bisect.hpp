#pragma once

#include "rq/base/number.hpp"

namespace rq {

/// The largest number up to `most` that passes, found by bisection: all smaller ones must pass too. `least`
/// is taken to pass and is never tried.
template <typename Passes>
Count largest_passing(Count least, Count most, Passes passes) {
  while (least < most) {
    const Count middle = least + (most - least + 1) / 2;
    if (passes(middle)) {
      least = middle;
    } else {
      most = middle - 1;
    }
  }
  return least;
}

}  // namespace rq
