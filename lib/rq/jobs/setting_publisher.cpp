#include "rq/jobs/setting_publisher.hpp"

#include <algorithm>
#include <utility>

#include "rq/jobs/outgoing.hpp"
#include "rq/ledger/jobs.hpp"
#include "rq/ledger/submissions.hpp"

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
  SettingPublisher publisher(site);
  const Profile& profile = site.profile();
  for (const Job& job : live_jobs(site.ledger(), {.ids = ids})) {
    if (job.encoded_spec.empty() || !job.grant) continue;
    const JobSpec spec = decode_spec(job.encoded_spec);
    ResolvedRequest resolved{.request = &spec.request};
    try {
      resolved = resolve(profile, spec.request);
    } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): the grant is still worth telling
    }
    publisher.add(job, setting_of(resolved, profile.find_queue(job.queue), *job.grant, spec));
  }
  site.ledger().transact([&] { publisher.publish(); });
}

}  // namespace rq
