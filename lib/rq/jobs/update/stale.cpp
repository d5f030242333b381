#include "rq/jobs/update/stale.hpp"

#include "rq/jobs/update/moves.hpp"
#include "rq/jobs/update/update.hpp"
#include "rq/ledger/history.hpp"
#include "rq/plan/resolve.hpp"
#include "rq/plan/start/start.hpp"
#include "rq/site/profile_sites.hpp"

namespace rq {
namespace {

bool refreshes(const Profile& profile, const std::string& job_class) {
  bool truth = profile.defaults.refresh.value_or(false);
  for (const JobClass* match : profile.classes.matching(job_class))
    truth = match->layer.refresh.value_or(truth);
  return truth;
}

std::vector<StaleJobs> stale_among(const std::vector<RevisionUse>& uses, ProfileSites& sites) {
  std::vector<StaleJobs> stale;
  for (const RevisionUse& use : uses) {
    const Profile& profile = sites.of(use.profile).profile();
    if (!sites.fault(use.profile).empty() || use.definition == class_definition(profile, use.job_class))
      continue;
    stale.push_back({use.job_class, use.queue, use.waiting, refreshes(profile, use.job_class)});
  }
  return stale;
}

void refresh_stale_jobs(const Site& site, const std::vector<StaleJobs>& all,
                        const std::set<JobId>& unlisted) {
  Strings names;
  for (const StaleJobs& stale : all) {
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

}  // namespace

std::vector<StaleJobs> stale_jobs(const Site& site) {
  ProfileSites sites(site);
  return stale_among(revisions_in_use(site.ledger(), site.name()), sites);
}

void refresh_waiting_jobs(const Site& site, const std::set<JobId>& unlisted) {
  ProfileSites sites(site);
  const std::vector<RevisionUse> uses = revisions_in_use(site.ledger(), site.name());
  refresh_stale_jobs(site, stale_among(uses, sites), unlisted);
  std::set<std::pair<std::string, std::string>> done;
  for (const RevisionUse& use : uses) {
    const Site& own = sites.of(use.profile);
    if (sites.fault(use.profile).empty() && ranks_by_start(own.profile()) &&
        refreshes(own.profile(), use.job_class) && done.emplace(use.profile, use.job_class).second)
      move_waiting_jobs(own, use.profile, use.job_class, unlisted);
  }
}

}  // namespace rq
