#include "rq/jobs/setting_publisher.hpp"

#include <algorithm>
#include <utility>

#include "rq/jobs/dispatch/outgoing.hpp"
#include "rq/ledger/jobs.hpp"
#include "rq/ledger/submissions.hpp"
#include "rq/site/profile_sites.hpp"

namespace rq {

void SettingPublisher::add(const Job& job, const JobSetting& setting) {
  if (!job.submission) return;
  auto& groups = groups_[*job.submission];
  const auto found = std::ranges::find(groups, setting, &Group::setting);
  (found != groups.end() ? *found : groups.emplace_back(Group{setting})).ids.push_back(job.id);
}

void SettingPublisher::publish() {
  for (const auto& [submission, groups] : std::exchange(groups_, {})) {
    const Path folder = site_.spool().root() / find_submission(site_.ledger(), submission).value().token;
    for (const Group& group : groups)
      site_.spool().change([&] { publish_setting(folder, group.ids, group.setting); });
  }
}

void publish_current_settings(const Site& site, const std::vector<JobId>& ids) {
  if (ids.empty()) return;
  ProfileSites sites(site);
  std::map<const Site*, SettingPublisher> publishers;
  for (const Job& job : live_jobs(site.ledger(), {.ids = ids})) {
    const std::optional<JobSpec> spec = readable_spec(job.encoded_spec);
    if (!spec || !job.grant) continue;
    const Site& own = sites.of(job.profile);
    ResolvedRequest resolved{.request = &spec->request};
    try {
      resolved = resolve(own.profile(), spec->request);
    } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): the grant is still worth telling
    }
    publishers.try_emplace(&own, own).first->second.add(
        job, setting_of(resolved, own.profile().find_queue(job.queue), *job.grant, *spec));
  }
  site.ledger().transact([&] {
    for (auto& [own, publisher] : publishers) publisher.publish();
  });
}

}  // namespace rq
