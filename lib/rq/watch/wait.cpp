#include "rq/watch/wait.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "rq/agent/packs/store.hpp"
#include "rq/jobs/cancel.hpp"
#include "rq/ledger/events.hpp"
#include "rq/ledger/jobs.hpp"
#include "rq/watch/pass.hpp"

namespace rq {
namespace {

constexpr Count most_failures_named = 10;

WaitResult failures_among(Ledger& ledger, const Selector& selector) {
  WaitResult result;
  visit_jobs(ledger, selector, {}, [&](const Job& job, const std::vector<Attempt>&) {
    if (job.state != State::completed && !job.is_pack() && ++result.failures <= most_failures_named)
      result.first_failures.push_back(job);
  });
  return result;
}

}  // namespace

WaitResult wait_for_jobs(Site& site, const std::vector<JobId>& ids, const WaitOptions& options) {
  if (ids.empty()) return {};
  const Selector selector{.ids = ids};
  const auto unfinished = [&] {
    Count count = 0;
    for (const auto& [state, jobs] : count_by_state(site.ledger(), selector))
      count += is_final(state) ? 0 : jobs;
    // Until a pack is seen to end, its core-hours go on growing.
    return count > 0 ? count : packs_winding_up(site.ledger(), ids);
  };
  const auto reopen = [&] {
    if (!site.outage().empty() && options.reopen) site = options.reopen();
  };
  if (unfinished() > 0) {
    reopen();
    require_own_site(site, live_jobs(site.ledger(), selector));
  }

  // It outlives a site that is opened again.
  const std::shared_ptr<os::Clock> clock = site.parts().clock;
  const auto waited = [&, start = clock->steady()] { return clock->steady() - start; };
  std::int64_t last_event = last_event_id(site.ledger());
  bool silent = false;
  Milliseconds silent_since{};
  for (Milliseconds next_pass = 0ms; unfinished() > 0;) {
    if (options.timeout && waited() >= *options.timeout) {
      throw Error(fmt::format("{} had not ended after {}", counted(unfinished(), "job"),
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
    // A job that is blocked may wait until the user acts.
    for (const Event& event : events_after(site.ledger(), site.name(), last_event)) {
      if (event.kind == "job_blocked" || event.kind == "job_stuck") site.note(event.message);
      last_event = event.id;
    }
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
