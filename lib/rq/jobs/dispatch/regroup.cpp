#include "rq/jobs/dispatch/regroup.hpp"

#include <algorithm>

#include "rq/ledger/jobs.hpp"
#include "rq/ledger/submissions.hpp"
#include "rq/model/lifecycle.hpp"

namespace rq {
namespace {

// Reads the job again. If it is no longer to be sent, this says what has become of it.
bool is_still_to_send(const Site& site, OutgoingJob& outgoing, SubmissionId submission) {
  Job& job = outgoing.job = existing_job(site.ledger(), outgoing.job.id);
  const bool is_ours = job.submission == submission && job.state == State::submitting;
  if (is_ours && !job.cancel_requested) return true;
  if (is_ours) {
    give_back(job, false, {}, site.now());
    save_job(site.ledger(), job);
  }
  outgoing.note_unsent(job.state == State::cancelled ? "it was cancelled before it was sent"
                                                     : "this command took too long to send it");
  return false;
}

void wait_for_throttle(const Site& site, OutgoingJob& outgoing, const std::string& environment) {
  if (outgoing.job.environment.empty()) outgoing.job.environment = environment;
  outgoing.spec.defer = true;
  outgoing.job.encoded_spec = encode(outgoing.spec);
  give_back(outgoing.job, true, {Reason::Kind::throttle_full}, site.now());
  outgoing.job.line = outgoing.line;
  outgoing.note_unsent(describe(outgoing.job.reason));
}

}  // namespace

bool has_changed(Ledger& ledger, const SubmitGroup& group) {
  return std::ranges::any_of(group.members, [&](const SubmitGroup::Member& member) {
    return job_version(ledger, member.outgoing->job.id) != member.outgoing->job.version;
  });
}

std::vector<SubmitGroup> regroup(const Site& site, SubmitGroup group, Count most, const Bundle* bundle) {
  save_submission(site.ledger(), group.record);
  GroupBuilder builder(site);
  Count kept = 0;
  for (SubmitGroup::Member& member : group.members) {
    if (!is_still_to_send(site, *member.outgoing, group.record.id)) continue;
    if (kept++ == most) builder.close_groups();
    const std::size_t position = builder.group_for(*member.outgoing, group.profile_directives);
    builder.add(position, std::move(member), group.profile_directives);
  }
  std::vector<SubmitGroup> groups = std::move(builder).finish();
  // See throttle.hpp: with more tasks than may run, the array can only have one submission.
  const bool only_first =
      groups.size() > 1 && kept > groups.front().members.front().outgoing->spec.throttle.value_or(max_count);
  const std::string environment = only_first && bundle != nullptr ? bundle->keep_environment() : "";
  for (SubmitGroup& part : groups) {
    const bool waits = only_first && &part != groups.data();
    if (!waits) open_submission(site, part, group.record.recorded, false);
    if (!waits) record_files(site, part);
    for (const SubmitGroup::Member& member : part.members) {
      if (waits) wait_for_throttle(site, *member.outgoing, environment);
      save_job(site.ledger(), member.outgoing->job);
    }
  }
  if (only_first) groups.resize(1);
  return groups;
}

}  // namespace rq
