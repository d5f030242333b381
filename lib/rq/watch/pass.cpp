#include "rq/watch/pass.hpp"

#include "rq/friction/sampling.hpp"
#include "rq/import/adopt.hpp"
#include "rq/jobs/dispatcher.hpp"
#include "rq/jobs/sync.hpp"
#include "rq/jobs/update.hpp"
#include "rq/ledger/jobs.hpp"

namespace rq {
namespace {

constexpr Count deferred_per_transaction = 2000;

// Cancelling a child can doom its own children, which come later in the same order.
Count release_deferred(const Site& site, Dispatcher& dispatcher) {
  Count released = 0;
  for (JobId after = 0;;) {
    std::vector<OutgoingJob> jobs;
    for (Job& job : deferred_jobs(site.ledger(), site.name(), after, deferred_per_transaction)) {
      JobSpec spec = decode_spec(std::exchange(job.encoded_spec, {}));
      jobs.push_back({std::move(job), std::move(spec)});
    }
    if (jobs.empty()) return released;
    after = jobs.back().job.id;
    dispatcher.dispatch(jobs);
    for (const OutgoingJob& outgoing : jobs) {
      if (outgoing.was(SendStatus::accepted)) ++released;
      if (outgoing.decision == Decision::cancelled) after = std::min(after, outgoing.job.id);
    }
  }
}

// A fault in one of these must not keep jobs from being sent.
template <typename Step>
void try_step(PassReport& report, Step step) {
  try {
    step();
  } catch (const UnreachableError& error) {
    report.warnings.emplace_back(error.what());
  }
}

}  // namespace

PassReport run_pass(const Site& site, PassScope scope, const DemandSource& demand) {
  PassReport report;
  SyncReport synced;
  try {
    require_scheduler(site);
    synced = sync_site(site);
  } catch (const UnreachableError& error) {
    report.unreachable = error.what();
    return report;
  }
  report.listed = synced.listed;
  report.partly_answered = !synced.warning.empty();
  if (report.partly_answered) report.warnings.push_back(synced.warning);
  if (synced.listed) {
    if (site.profile().site.adopt) try_step(report, [&] { adopt_jobs(site, synced); });
    if (scope == PassScope::everything) try_step(report, [&] { sample_cluster(site); });
    try_step(report, [&] { refresh_stale_jobs(site, synced.unlisted); });
  }
  synced.untracked_jobs = {};
  Dispatcher dispatcher(site, {.in_pass = true});
  report.released = release_deferred(site, dispatcher);
  if (scope == PassScope::everything) report.pools = tend_pools(site, dispatcher.book(), demand);
  if (synced.listed) sweep_spool(site);
  return report;
}

}  // namespace rq
