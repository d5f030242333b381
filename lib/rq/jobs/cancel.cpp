#include "rq/jobs/cancel.hpp"

#include <fmt/format.h>

#include "rq/jobs/bundle.hpp"
#include "rq/jobs/id_mixups.hpp"
#include "rq/jobs/sync.hpp"
#include "rq/ledger/events.hpp"
#include "rq/ledger/history.hpp"
#include "rq/ledger/jobs.hpp"
#include "rq/ledger/submissions.hpp"
#include "rq/model/lifecycle.hpp"

namespace rq {
namespace {

// A job that is reserved has not been sent, and its sender looks at it again before the call.
bool is_only_in_ledger(Ledger& ledger, const Job& job) {
  if (job.state != State::submitting) return job.state == State::deferred;
  return find_submission(ledger, job.submission.value()).value().status == SendStatus::reserved;
}

}  // namespace

Selector own_jobs(const Site& site, const Selector& selector) {
  if (site.name() == any_site) require_scheduler(site);
  if (selector.ids.empty()) return selector.where("site", {site.name()});
  note_scheduler_ids(site, selector.ids);
  selected_ids(site.ledger(), selector);
  return selector;
}

void require_own_site(const Site& site, const std::vector<Job>& jobs) {
  for (const Job& job : jobs) {
    if (job.site == site.name()) continue;
    throw InputError(fmt::format("job {} is at the site {}, but this site is {}; use that site's profile",
                                 job.id, in_quotes(job.site), in_quotes(site.name())));
  }
}

std::vector<Job> cancel_jobs(const Site& site, const std::vector<JobId>& ids, bool only_waiting) {
  if (ids.empty()) return {};
  Ledger& ledger = site.ledger();
  const Selector selector{.ids = ids};
  if (only_waiting) look_up_jobs(site, live_jobs(ledger, selector));
  std::set<std::string> environments;
  std::vector<JobId> asked;
  ledger.transact([&] {
    const Instant now = site.now();
    for (Job& job : live_jobs(ledger, selector)) {
      if (only_waiting && job.state == State::running) continue;
      if (!job.cancel_requested) add_change(ledger, job.id, now, "cancellation asked for");
      job.cancel_requested = true;
      if (is_only_in_ledger(ledger, job)) give_back(job, false, {}, now);
      save_job(ledger, job);
      environments.insert(job.environment);
      asked.push_back(job.id);
    }
  });
  forget_environments(site, environments);
  // The first look-up checks that the ids are still ours and cancels; the second reads the result.
  for (int round = 0; round < 2 && !asked.empty(); ++round)
    look_up_jobs(site, live_jobs(ledger, {.ids = asked}));
  return asked.empty() ? std::vector<Job>{} : selected_jobs(ledger, {.ids = asked});
}

}  // namespace rq
