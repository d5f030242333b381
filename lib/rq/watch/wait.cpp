#include "rq/watch/wait.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "rq/agent/packs/store.hpp"
#include "rq/base/match.hpp"
#include "rq/jobs/cancel.hpp"
#include "rq/ledger/events.hpp"
#include "rq/ledger/jobs.hpp"
#include "rq/ledger/sites.hpp"
#include "rq/watch/pass.hpp"

namespace rq {
namespace {

constexpr Count most_failures_named = 10;

Count unfinished_among(Ledger& ledger, const Selector& selector) {
  Count count = 0;
  for (const auto& [state, jobs] : count_by_state(ledger, selector)) count += is_final(state) ? 0 : jobs;
  return count;
}

WaitResult failures_among(Ledger& ledger, const Selector& selector) {
  WaitResult result;
  Strings states = state_names();
  std::erase(states, "completed");
  visit_jobs(ledger, selector.where("state", states), {}, [&](const Job& job, const std::vector<Attempt>&) {
    if (!job.is_pack() && ++result.failures <= most_failures_named) result.first_failures.push_back(job);
  });
  return result;
}

}  // namespace

void note_blocked_jobs(const Site& site, std::int64_t& last_event) {
  for (const Event& event : events_after(site.ledger(), site.name(), last_event)) {
    if (event.kind == "job_blocked" || event.kind == "job_stuck") site.note(event.message);
    last_event = event.id;
  }
}

WaitResult wait_for_jobs(Site& site, const std::vector<JobId>& ids, const WaitOptions& options) {
  if (ids.empty()) return {};
  const Selector selector{.ids = ids};
  // Looking only as far as the first that has not ended keeps a long wait for many jobs cheap.
  auto next = ids.begin();
  const auto has_work = [&] {
    const auto goes_on = [&](JobId id) { return is_unfinished(site.ledger(), id); };
    // A lock for each job would cost more than one for all, and the usual look needs only one job.
    if (next != ids.end() && !goes_on(*next))
      site.ledger().transact([&] { next = std::find_if(next, ids.end(), goes_on); });
    // One may have been run again since. And until a pack is seen to end, its core-hours go on growing.
    return next != ids.end() || unfinished_among(site.ledger(), selector) > 0 ||
           packs_winding_up(site.ledger(), ids) > 0;
  };
  const auto reopen = [&] {
    if (!site.outage().empty() && options.reopen) site = options.reopen();
  };
  if (has_work()) {
    reopen();
    for (const SiteRecord& other : known_sites(site.ledger())) {
      if (other.name != site.name())
        require_own_site(site, live_jobs(site.ledger(), selector.where("site", {literal_glob(other.name)})));
    }
  }

  // It outlives a site that is opened again.
  const std::shared_ptr<os::Clock> clock = site.parts().clock;
  const auto waited = [&, start = clock->steady()] { return clock->steady() - start; };
  std::int64_t last_event = last_event_id(site.ledger());
  bool silent = false;
  Milliseconds silent_since{};
  for (Milliseconds next_pass = 0ms; has_work();) {
    if (options.timeout && waited() >= *options.timeout) {
      throw Error(fmt::format("{} had not ended after {}",
                              counted(unfinished_among(site.ledger(), selector), "job"),
                              format_duration(*options.timeout)));
    }
    if (options.meanwhile) options.meanwhile();
    // Quick at first, for short jobs; a wait of hours has no need to ask every few seconds.
    const Milliseconds pause = std::clamp<Milliseconds>(waited() / 10, 50ms, 30s);
    if (waited() < next_pass) {
      clock->sleep_for(std::min<Milliseconds>(next_pass - waited(), options.meanwhile ? 200ms : 1s));
      continue;
    }
    if (silent) reopen();
    const PassReport report = run_pass(site, PassScope::jobs);
    note_blocked_jobs(site, last_event);
    // Ride out a scheduler that restarts, and give up on one that stays away.
    if (report.listed) silent = false;
    if (!report.unreachable.empty()) {
      if (!std::exchange(silent, true)) {
        site.note(report.unreachable + "; still waiting");
        silent_since = waited();
      }
      if (waited() - silent_since > 10 * site.profile().site.command_timeout)
        throw UnreachableError(report.unreachable);
    }
    next_pass =
        waited() + std::max<Milliseconds>(pause, std::min<Milliseconds>(site.poll_interval(), 10s) / 10);
  }
  return failures_among(site.ledger(), selector);
}

}  // namespace rq
