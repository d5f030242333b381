#include "rq/watch/pass.hpp"

#include "rq/friction/sampling.hpp"
#include "rq/import/adopt.hpp"
#include "rq/intercept/status/shown_jobs.hpp"
#include "rq/intercept/workflow.hpp"
#include "rq/jobs/sweep.hpp"
#include "rq/jobs/sync.hpp"
#include "rq/jobs/update/stale.hpp"
#include "rq/jobs/waiting/release.hpp"
#include "rq/jobs/why/outlook.hpp"
#include "rq/ledger/sites.hpp"

namespace rq {
namespace {

// A fault in one of these must not keep jobs from being sent.
template <typename Step>
void try_step(PassReport& report, Step step) {
  try {
    step();
  } catch (const Error& error) {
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
    try_step(report, [&] { keep_untracked_jobs(site, synced.untracked_jobs); });
    if (site.profile().site.adopt) try_step(report, [&] { adopt_jobs(site, synced); });
    if (scope == PassScope::everything) try_step(report, [&] { sample_cluster(site); });
    try_step(report, [&] { refresh_waiting_jobs(site, synced.unlisted); });
    try_step(report, [&] { review_waits(site); });
  }
  synced.untracked_jobs = {};
  record_pass(site.ledger(), site.name(), site.now());
  tend_workflows(site);
  ProfileSites sites(site);
  const Release release = release_deferred(site, sites);
  report.released = release.sent;
  if (scope == PassScope::everything) report.pools = tend_pools(site, release.book, demand);
  report.warnings = concat(std::move(report.warnings), report.pools.faults);
  if (synced.listed) try_step(report, [&] { sweep_spool(site); });
  return report;
}

}  // namespace rq
