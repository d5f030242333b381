#include "rq/import/ledger/pruned_days.hpp"

#include <algorithm>
#include <ranges>

#include "rq/ledger/spending.hpp"

namespace rq {
namespace {

// Less than this is the noise of adding up in another order.
constexpr double least_core_seconds = 0.5;

DailyTotal part_of(DailyTotal total, double share) {
  total.core_seconds *= share;
  total.gpu_seconds *= share;
  total.charge_seconds *= share;
  if (total.cpu_ms) *total.cpu_ms *= share;
  return total;
}

}  // namespace

TimeRange range_of(const std::vector<DailyTotal>& totals) {
  return {std::ranges::min(totals, {}, &DailyTotal::started).started, totals.back().ended + 1s};
}

UsageByOwner usage_by_owner(Ledger& ledger, TimeRange range, const std::string& site) {
  UsageByOwner usage;
  for (UsageTotal& total :
       summarise(ledger, {.range = range, .now = range.until}, {"site", "user", "account", "queue"})) {
    if (!site.empty()) total.keys.front() = site;
    usage.emplace(total.keys, total);
  }
  return usage;
}

Count add_missing_totals(Ledger& ledger, const std::vector<DailyTotal>& totals, UsageByOwner theirs) {
  const TimeRange range = range_of(totals);
  UsageByOwner& missing = theirs;
  for (const auto& [owner, ours] : usage_by_owner(ledger, range)) {
    missing[owner].jobs -= ours.jobs;
    missing[owner].core_hours -= ours.core_hours;
  }
  Count added = 0;
  // What an earlier import brought is most likely the older part.
  for (const DailyTotal& total : std::views::reverse(totals)) {
    UsageTotal& lacking = missing[{total.site, total.user, total.account, total.queue}];
    const double core_seconds = std::min(lacking.core_hours * 3600, total.core_seconds);
    const bool has_use = total.core_seconds > 0;
    if (has_use ? core_seconds < least_core_seconds : lacking.jobs <= 0) continue;
    const bool is_whole = !has_use || total.core_seconds - core_seconds < least_core_seconds;
    DailyTotal part = part_of(total, is_whole ? 1 : core_seconds / total.core_seconds);
    // A total of jobs that came from an earlier day adds none to the count.
    if (!part.in_queue_before) {
      part.jobs = std::clamp<Count>(lacking.jobs, 0, part.jobs);
      lacking.jobs -= part.jobs;
    }
    lacking.core_hours -= part.core_seconds / 3600;
    if (!part.seen_before) added += part.jobs;
    insert_daily_total(ledger, part);
  }
  forget_spending(ledger, range.until);
  return added;
}

}  // namespace rq
