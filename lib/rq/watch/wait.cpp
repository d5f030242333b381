#include "rq/watch/wait.hpp"

#include <fmt/format.h>

#include "rq/jobs/cancel.hpp"
#include "rq/ledger/jobs.hpp"
#include "rq/ledger/sites.hpp"
#include "rq/os/clock.hpp"
#include "rq/watch/pass.hpp"

namespace rq {
namespace {

constexpr Count most_failures_named = 10;

Exit name_failures(Site& site, const Selector& selector) {
  Count failures = 0;
  visit_jobs(site.ledger(), selector, {}, [&](const Job& job, const std::vector<Attempt>&) {
    if (job.state != State::completed && ++failures <= most_failures_named) site.note(describe_end(job));
  });
  if (failures > most_failures_named) {
    site.note(fmt::format("and {} more; see rq-usage jobs", failures - most_failures_named));
  }
  return failures > 0 ? Exit::job_failed : Exit::done;
}

// Rides out a scheduler that restarts, and gives up on one that stays away.
class Outage {
 public:
  explicit Outage(Site& site) : site_(site) {}

  void update(const PassReport& report) {
    if (report.listed) since_.reset();
    if (report.unreachable.empty()) return;
    if (!since_) {
      since_.emplace();
      site_.note(report.unreachable + "; still waiting");
    }
    if (since_->elapsed() > 10 * site_.profile().site.command_timeout)
      throw UnreachableError(report.unreachable);
  }

 private:
  Site& site_;
  std::optional<os::Stopwatch> since_;
};

}  // namespace

Exit wait_for_jobs(Site& site, const std::vector<JobId>& ids, std::optional<Seconds> timeout) {
  if (ids.empty()) return Exit::done;
  const Selector selector{.ids = ids};
  const auto unfinished = [&] {
    Count count = 0;
    for (const auto& [state, jobs] : count_by_state(site.ledger(), selector))
      count += is_final(state) ? 0 : jobs;
    return count;
  };
  if (unfinished() > 0) require_own_site(site, live_jobs(site.ledger(), selector));
  const os::Stopwatch waited;
  Outage outage(site);
  for (Milliseconds next_pass = 0ms; unfinished() > 0;) {
    if (timeout && waited.elapsed() >= *timeout) {
      throw Error(
          fmt::format("{} had not ended after {}", counted(unfinished(), "job"), format_duration(*timeout)));
    }
    // Quick at first, for short jobs; a wait of hours has no need to ask every few seconds.
    const Milliseconds pause = std::clamp<Milliseconds>(waited.elapsed() / 10, 50ms, 30s);
    if (waited.elapsed() < next_pass) {
      os::sleep_for(std::min<Milliseconds>(next_pass - waited.elapsed(), 1s));
      continue;
    }
    outage.update(run_pass(site, PassScope::jobs));
    next_pass = waited.elapsed() +
                std::max<Milliseconds>(pause, std::min<Milliseconds>(site.poll_interval(), 10s) / 10);
  }
  return name_failures(site, selector);
}

}  // namespace rq
