#include "rq/jobs/update/stale.hpp"

#include "rq/jobs/update/update.hpp"
#include "rq/ledger/history.hpp"
#include "rq/plan/resolve.hpp"
#include "rq/site/profile_sites.hpp"

namespace rq {

std::vector<StaleJobs> stale_jobs(const Site& site) {
  ProfileSites sites(site);
  std::vector<StaleJobs> stale;
  for (const RevisionUse& use : revisions_in_use(site.ledger(), site.name())) {
    const Profile& profile = sites.of(use.profile).profile();
    if (!sites.fault(use.profile).empty() || use.definition == class_definition(profile, use.job_class))
      continue;
    bool refreshes = profile.defaults.refresh.value_or(false);
    for (const JobClass* match : profile.classes.matching(use.job_class))
      refreshes = match->layer.refresh.value_or(refreshes);
    stale.push_back({use.job_class, use.queue, use.waiting, refreshes});
  }
  return stale;
}

void refresh_stale_jobs(const Site& site, const std::set<JobId>& unlisted) {
  Strings names;
  for (const StaleJobs& stale : stale_jobs(site)) {
    if (stale.refreshes && !has(names, stale.job_class)) names.push_back(stale.job_class);
  }
  if (names.empty()) return;
  update_by_profile(site,
                    Selector{}
                        .where("site", {site.name()})
                        .where("class", names)
                        .where("state", {"pending", "held"})
                        .where("source", {"rq"}),
                    {}, unlisted);
}

}  // namespace rq
