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

Exit name_failures(Session& session, const Selector& selector) {
  Count failures = 0;
  visit_jobs(session.ledger(), selector, {}, [&](const Job& job, const std::vector<Attempt>&) {
    if (job.state != State::completed && ++failures <= most_failures_named)
      session.console().note(describe_end(job));
  });
  if (failures > most_failures_named) {
    session.console().note(fmt::format("and {} more; see rq-usage jobs", failures - most_failures_named));
  }
  return failures > 0 ? Exit::job_failed : Exit::done;
}

// Rides out a scheduler that restarts, and gives up on one that stays away.
class Outage {
 public:
  explicit Outage(Session& session) : session_(session) {}

  void update(const PassReport& report) {
    if (report.listed) since_.reset();
    if (report.unreachable.empty()) return;
    if (!since_) {
      since_.emplace();
      session_.console().note(report.unreachable + "; still waiting");
    }
    if (since_->elapsed() > 10 * session_.settings().site.command_timeout)
      throw UnreachableError(report.unreachable);
  }

 private:
  Session& session_;
  std::optional<os::Stopwatch> since_;
};

}  // namespace

Exit wait_for_jobs(Session& session, const std::vector<JobId>& ids, std::optional<Seconds> timeout) {
  if (ids.empty()) return Exit::done;
  const Selector selector{.ids = ids};
  const auto unfinished = [&] {
    Count count = 0;
    for (const auto& [state, jobs] : count_by_state(session.ledger(), selector))
      count += is_final(state) ? 0 : jobs;
    return count;
  };
  if (unfinished() > 0) require_own_site(session, live_jobs(session.ledger(), selector));
  const os::Stopwatch waited;
  Outage outage(session);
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
    outage.update(run_pass(session, PassScope::jobs));
    next_pass = waited.elapsed() +
                std::max<Milliseconds>(pause, std::min<Milliseconds>(session.poll_interval(), 10s) / 10);
  }
  return name_failures(session, selector);
}

}  // namespace rq
