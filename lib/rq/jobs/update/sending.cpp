#include "rq/jobs/update/sending.hpp"

#include <algorithm>

#include "rq/jobs/reconcile.hpp"
#include "rq/jobs/setting_publisher.hpp"
#include "rq/ledger/history.hpp"
#include "rq/ledger/jobs.hpp"
#include "rq/scheduler/common/identity.hpp"

namespace rq {
namespace {

class ChangeSender {
 public:
  ChangeSender(const Site& site, Instant now, std::span<PendingChange> changes,
               std::span<UpdateOutcome> outcomes)
      : site_(site),
        ledger_(site.ledger()),
        profile_(site.profile()),
        publisher_(site),
        now_(now),
        pending_(changes),
        outcomes_(outcomes) {}

  void run() {
    StatusQuery query;
    for (const PendingChange& pending : pending_) query.jobs.push_back(pending.ref);
    Status status;
    try {
      send_changes();
      status = site_.scheduler().observe(query);
    } catch (const UnreachableError& error) {
      for (PendingChange& pending : pending_) pending.complaint = error.what();
    }
    const auto sightings = match_observations(query.jobs, status);
    std::vector<JobId> not_as_asked;
    ledger_.transact([&] {
      for (std::size_t at = 0; at < pending_.size(); ++at) {
        UpdateOutcome& outcome = outcomes_[pending_[at].outcome];
        settle(outcome, pending_[at].change, sightings[at], pending_[at].complaint);
        if (outcome.kind == Kind::changed) {
          publisher_.add(outcome.after, pending_[at].setting);
        } else {
          not_as_asked.push_back(outcome.after.id);
        }
      }
      publisher_.publish();
    });
    publish_current_settings(site_, not_as_asked);
  }

 private:
  using Kind = UpdateOutcome::Kind;

  // Jobs with the same change share one call.
  void send_changes() {
    std::vector<std::vector<PendingChange*>> calls;
    for (PendingChange& pending : pending_) {
      const auto found = std::ranges::find_if(
          calls, [&](const auto& call) { return call.front()->change == pending.change; });
      (found != calls.end() ? *found : calls.emplace_back()).push_back(&pending);
    }
    for (const std::vector<PendingChange*>& call : calls) {
      std::vector<JobRef> jobs;
      jobs.reserve(call.size());
      for (const PendingChange* pending : call) jobs.push_back(pending->ref);
      std::string complaint;
      try {
        complaint = site_.scheduler().update(jobs, call.front()->change);
      } catch (const UnsupportedError& error) {
        complaint = error.what();
      }
      for (PendingChange* pending : call) pending->complaint = split_once(trim(complaint), '\n').first;
    }
  }

  void settle(UpdateOutcome& outcome, const Change& change, const Observation* seen,
              const std::string& complaint) {
    const Job wanted = outcome.after;
    Job& job = outcome.after = existing_job(ledger_, wanted.id);
    if (seen == nullptr) {
      outcome.kind = Kind::unknown;
      outcome.reasons = {complaint.empty() ? UpdateOutcome::not_listed : complaint};
      job.update_deadline = now_ - 1s;
    } else if (holds(*seen, wanted, outcome.before, change, complaint.empty())) {
      job.requested = wanted.requested;
      job.origins = wanted.origins;
      job.grant = wanted.grant;
      job.footprint = wanted.footprint;
      job.queue = wanted.queue;
      job.partition = wanted.partition;
      job.account = wanted.account;
      job.qos = wanted.qos;
      job.revision = wanted.revision;
      job.profile = wanted.profile;
      job.encoded_spec = wanted.encoded_spec;
      job.priority = wanted.priority;
      job.sent_directives = wanted.sent_directives;
      // This makes take_held_size() keep the planned footprint, which may not follow from the grant.
      job.update_deadline.reset();
      take_held_size(job, *seen, profile_);
    } else {
      const bool started = !is_waiting(seen->state);
      outcome.kind = started ? Kind::left_alone : Kind::refused;
      if (!started)
        outcome.reasons = {complaint.empty() ? "the scheduler took the request and did not apply it"
                                             : complaint};
      take_held_size(job, *seen, profile_);
    }
    if (outcome.kind != Kind::changed) outcome.edited.clear();
    if (outcome.kind == Kind::changed || job.grant != outcome.before.grant ||
        job.queue != outcome.before.queue)
      add_change(ledger_, job.id, now_, describe_change(outcome));
    save_job(ledger_, job);
  }

  // Whether the scheduler has applied the change. Only what was to change is compared: the scheduler may well
  // add cores for more memory.
  bool holds(const Observation& seen, const Job& wanted, const Job& before, const Change& change,
             bool no_complaint) const {
    const Grant& to = *wanted.grant;
    const Grant& from = *before.grant;
    const auto agrees = [&](const auto& held, const auto& now, const auto& was, auto slack) {
      if (now == was) return true;
      const auto target = std::optional{now};
      return !held || !target ? no_complaint : *held >= *target && *held <= *target + slack;
    };
    const Queue* const queue = profile_.find_queue(wanted.queue);
    const bool per_node = !to.layout.free_nodes && !to.exclusive && (queue == nullptr || !queue->whole_node);
    // No listing shows a QOS or a directive, so the scheduler's silence has to do.
    if (!no_complaint && (!change.qos.empty() || !change.edited.empty())) return false;
    if (!change.account.empty() &&
        (seen.account.empty() ? !no_complaint : !equal_ignoring_case(seen.account, change.account)))
      return false;
    return (wanted.partition == before.partition || wanted.partition.empty() ||
            seen.partition == wanted.partition || (no_complaint && site_.scheduler().traits().routes_jobs)) &&
           agrees(seen.held.time, to.time, from.time, 59s) &&
           (!per_node ? no_complaint
                      : agrees(seen.held.mem, to.mem, from.mem, MiB * to.cores) &&
                            agrees(seen.held.cores, to.cores, from.cores, 0) &&
                            agrees(seen.held.gpus, change.to.gpus, change.from.gpus, 0) &&
                            agrees(seen.held.nodes, to.nodes, from.nodes, 0));
  }

  const Site& site_;
  Ledger& ledger_;
  const Profile& profile_;
  SettingPublisher publisher_;
  Instant now_;
  std::span<PendingChange> pending_;
  std::span<UpdateOutcome> outcomes_;
};

}  // namespace

void send_and_read_back(const Site& site, Instant now, std::span<PendingChange> changes,
                        std::span<UpdateOutcome> outcomes) {
  ChangeSender(site, now, changes, outcomes).run();
}

}  // namespace rq
