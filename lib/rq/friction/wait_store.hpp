// The ledger's jobs as friction needs them: when each waited and ran, whoever owns it.
#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "rq/ledger/ledger.hpp"
#include "rq/model/selector.hpp"

namespace rq {

/// One attempt, or a job that has had none. The views are valid during the visit.
struct WaitRow {
  bool is_own = false;
  /// The selector holds for it.
  bool selected = false;
  /// Only the wait before a job's first attempt is known.
  bool is_first = true;
  State state = State::pending;
  std::string_view user;
  std::string_view partition;
  std::string_view reason;
  Instant submitted;
  std::optional<Instant> eligible;
  std::optional<Instant> started;
  std::optional<Instant> ended;
  Count cores = 0;
  std::optional<Seconds> time_limit;
};

/// Of the selected sites, the one with most jobs of other people in the range.
std::optional<std::string> site_with_others_jobs(Ledger& ledger, const Selector& sites, TimeRange range);

/// Visits all of the site's jobs that touch the range. The ledger is held meanwhile.
void scan_waits(Ledger& ledger, const std::string& site, const Selector& selector, TimeRange range,
                const std::function<void(const WaitRow&)>& visit);

/// The scheduler's ids for the latest submissions of the selected jobs.
std::set<std::string, std::less<>> scheduler_ids(Ledger& ledger, const Selector& selector);

}  // namespace rq
