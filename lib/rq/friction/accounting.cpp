#include "rq/friction/accounting.hpp"

#include <algorithm>

#include "rq/friction/wait_store.hpp"

namespace rq {
namespace {

// Slices start short and grow while they stay light, so that no answer strains the scheduler's database.
Seconds next_slice_length(Seconds length, Count jobs) {
  constexpr Count light = 10'000;
  constexpr Count heavy = 80'000;
  if (jobs < light) return std::min(length * 4, 31 * one_day);
  return jobs > heavy ? std::max<Seconds>(length / 2, 3h) : length;
}

OwnerTest owner_test_for(const Site& site, const Selector& selector) {
  const Selector part = OwnerTest::ledger_part(selector);
  if (part.ids.empty() && part.terms.empty()) return {selector, std::nullopt};
  return {selector, scheduler_ids(site.ledger(), part.where("site", {site.name()}))};
}

}  // namespace

FrictionLog read_everybodys_accounting(const Site& site, const FrictionQuery& query,
                                       std::vector<NodeGroup> groups, const ProgressCallback& progress) {
  const OwnerTest test = owner_test_for(site, query.selector);
  FrictionLog log(std::move(groups));
  const Instant until = std::min(query.range.until, query.now + 1s);
  const Instant since =
      query.range.since > distant_past ? query.range.since : until - longest_accounting_range;
  Seconds length = one_day;
  for (Instant from = since; from < until;) {
    const TimeRange slice{from, std::min(from + length, until)};
    Count jobs = 0;
    const auto add = [&](Observation&& job) {
      ++jobs;
      log.add(job, test.owner_of(job));
    };
    site.scheduler().read_history(
        {.range = slice, .all_users = true},
        {add, [&](std::size_t /*line*/, const std::string& why) { log.skip(why); }});
    from = slice.until;
    length = next_slice_length(length, jobs);
    progress(log.size(), to_hours(from - since) / to_hours(until - since));
  }
  return log;
}

}  // namespace rq
