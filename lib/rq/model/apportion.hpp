#pragma once

#include <algorithm>
#include <cstdint>

#include "rq/base/calendar.hpp"
#include "rq/base/number.hpp"

namespace rq {

/// The part of `amount` that falls in `range`, when it accrues evenly from `started` to `ended`. Parts are
/// whole, and those of adjoining ranges add up to exactly the amount.
inline std::int64_t apportion(std::int64_t amount, Instant started, Instant ended, TimeRange range) {
  const auto accrued_before = [&](Instant instant) -> std::int64_t {
    if (instant <= started) return 0;
    if (instant >= ended) return amount;
    const std::int64_t span = (ended - started).count();
    const std::int64_t passed = (instant - started).count();
    return amount / span * passed + capped_product(amount % span, passed) / span;
  };
  return std::max<std::int64_t>(accrued_before(range.until) - accrued_before(range.since), 0);
}

}  // namespace rq
