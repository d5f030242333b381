#pragma once

#include <string>

#include "rq/ledger/ledger.hpp"
#include "rq/model/selector.hpp"

namespace rq {

/// Which jobs and which time a report is about.
struct Scope {
  Selector selector;
  TimeRange range;
  /// The range in words: "the last 30 days".
  std::string title;
  Instant now;
};

/// The flags as they were typed; empty where they were not.
struct RangeFlags {
  std::string since;
  std::string until;
  std::string period;

  bool given() const { return !since.empty() || !until.empty() || !period.empty(); }
};

/// Without flags the range is the last 30 days, unless jobs are named by id or `has_default_range` is off.
/// Throws InputError.
Scope make_scope(Selector selector, const RangeFlags& flags, Instant now, bool has_default_range = true);

/// A warning for a report that counts running jobs by old data; else empty.
std::string staleness_warning(Ledger& ledger, Instant now);

}  // namespace rq
