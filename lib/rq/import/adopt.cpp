#include "rq/import/adopt.hpp"

#include <algorithm>

#include "rq/import/importer.hpp"
#include "rq/import/store.hpp"
#include "rq/os/clock.hpp"
#include "rq/os/identity.hpp"
#include "rq/watch/watcher_job.hpp"

namespace rq {
namespace {

/// Accounting lags and clocks differ, so each look at the history begins before the last one ended.
constexpr Seconds adoption_overlap = 10min;
/// After a long pause, passes catch up by this much each.
constexpr Seconds longest_adoption_window = 7 * one_day;

}  // namespace

void adopt_jobs(const Site& site, const SyncReport& synced) {
  Ledger& ledger = site.ledger();
  const std::string& site_name = site.name();
  Importer importer(ledger, site.profile(),
                    {.site = site_name, .own_user = os::login_name(), .live = true, .only_own = true},
                    site.clock());
  const auto adopt = [&](Observation&& seen) {
    if (seen.token.empty() || seen.name != watcher_job_name) importer.add(std::move(seen));
  };
  for (Observation seen : synced.untracked_jobs) adopt(std::move(seen));
  importer.flush();

  // Jobs that began and ended between two listings are only in the history.
  const Instant now = site.now();
  const Instant from =
      std::min(adopted_until(ledger, site_name).value_or(synced.previous_listing.value_or(now)), now);
  const Instant until = std::min(from + longest_adoption_window, now);
  try {
    site.scheduler().read_history({.range = {from - adoption_overlap, until + 1min}}, {.job = adopt});
  } catch (const UnsupportedError&) {
    return;
  } catch (const UnreachableError&) {
    record_adoption(ledger, site_name, from);
    throw;
  }
  ledger.transact([&] {
    importer.flush();
    record_adoption(ledger, site_name, until);
  });
}

}  // namespace rq
