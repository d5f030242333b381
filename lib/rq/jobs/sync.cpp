#include "rq/jobs/sync.hpp"

#include <set>

#include "rq/agent/measurements.hpp"
#include "rq/agent/packs/follow.hpp"
#include "rq/agent/packs/store.hpp"
#include "rq/jobs/bundle.hpp"
#include "rq/jobs/endings.hpp"
#include "rq/jobs/logs/files.hpp"
#include "rq/jobs/reconcile.hpp"
#include "rq/jobs/retry.hpp"
#include "rq/jobs/setting_publisher.hpp"
#include "rq/jobs/spec.hpp"
#include "rq/jobs/waiting/sent_list.hpp"
#include "rq/ledger/jobs.hpp"
#include "rq/ledger/sites.hpp"
#include "rq/ledger/submissions.hpp"
#include "rq/model/lifecycle.hpp"
#include "rq/os/identity.hpp"
#include "rq/scheduler/common/identity.hpp"
#include "rq/site/profile_sites.hpp"

namespace rq {
namespace {

// A job whose request is damaged waits too, to be set aside with an alert.
bool may_wait_in_ledger(const Job& job) {
  const std::optional<JobSpec> spec = readable_spec(job.encoded_spec);
  return !spec || spec->defer;
}

// The folder is made just before the call, so without it a dead owner never made the call.
bool was_never_sent(const Site& site, const SubmissionRecord& submission, Instant now) {
  if (submission.status != SendStatus::reserved && submission.status != SendStatus::sending) return false;
  const bool owner_died = site.processes().liveness_of(submission.owner) == os::Liveness::dead;
  if (submission.status == SendStatus::reserved) return owner_died || now > submission.deadline;
  return owner_died && !os::file_exists(site.spool().root() / submission.token);
}

void release_abandoned(const Site& site, const std::vector<Job>& jobs) {
  Ledger& ledger = site.ledger();
  const Instant now = site.now();
  if (jobs.empty()) return;
  // Each profile may have its own spool.
  ProfileSites sites(site);
  std::map<SubmissionId, const Site*> candidates;
  for (const Job& job : jobs) {
    if (job.submission) candidates.emplace(*job.submission, &sites.of(job.profile));
  }
  std::set<std::string> environments;
  ledger.transact([&] {
    for (const auto& [id, sender_site] : candidates) {
      auto submission = find_submission(ledger, id);
      if (!submission || !was_never_sent(*sender_site, *submission, now)) continue;
      submission->status = SendStatus::not_sent;
      save_submission(ledger, *submission);
      for (Job& job : jobs_of_submission(ledger, id)) {
        if (job.state != State::submitting) continue;
        give_back(job, may_wait_in_ledger(job), {Reason::Kind::abandoned}, now);
        save_job(ledger, job);
        environments.insert(job.environment);
      }
    }
  });
  forget_environments(site, environments);
}

JobRef ref_of_sighting(const Observation& seen, Instant submitted) {
  return {seen.token, seen.base_id, seen.job_id, seen.index, submitted};
}

// One query to the scheduler, and all that follows from its answer.
class Synchroniser {
 public:
  Synchroniser(const Site& site, std::vector<Job> jobs)
      : site_(site), ledger_(site.ledger()), jobs_(std::move(jobs)), sites_(site), advisor_(site) {
    submissions_ = tracked_submissions(ledger_, site.name());
    std::erase_if(jobs_, [&](const Job& job) {
      const SubmissionRecord* const submission = submission_of(job);
      return job.state == State::deferred || job.pack ||
             (submission != nullptr && submission->status == SendStatus::reserved);
    });
  }

  SyncReport run(bool list_all) {
    if (jobs_.empty() && !list_all) return {};
    const auto record = find_site(ledger_, site_.name());
    evidence_ = {.now = site_.now(), .previous_listing = record ? record->listed : std::nullopt};
    StatusQuery query{.list_all = list_all};
    query.jobs.reserve(jobs_.size());
    for (const Job& job : jobs_) query.jobs.push_back(ref_of(job, submission_of(job)));
    Status status = site_.scheduler().observe(query);
    evidence_.complete = status.complete;
    sightings_ = match_observations(query.jobs, status);
    query.jobs = {};

    SyncReport report{
        .listed = list_all, .previous_listing = evidence_.previous_listing, .warning = status.warning};
    if (list_all) report.untracked_jobs = sort_out_untracked(status);
    for (std::size_t at = 0; at < jobs_.size(); ++at) {
      if (sightings_[at] == nullptr) report.unlisted.insert(jobs_[at].id);
    }
    // This opens each job's profile, which cannot be done inside the transaction.
    for (const Job& job : jobs_) sites_.of(job.profile);
    read_records();
    for (std::size_t at = 0; at < jobs_.size(); ++at)
      measurements_.read(jobs_[at], submission_of(jobs_[at]), sightings_[at]);
    ledger_.transact([&] {
      for (std::size_t at = 0; at < jobs_.size(); ++at) apply(jobs_[at], sightings_[at]);
      measurements_.check_gpus(sites_);
      if (list_all) record_listing(ledger_, site_.name(), evidence_.now);
    });
    for (const auto& [site, finished] : finished_) {
      forget_environments(*site, finished.environments);
      forget_launch_environments(*site, finished.tokens);
    }
    publish_current_settings(site_, interrupted_updates_);
    if (!to_cancel_.empty()) site_.scheduler().cancel(to_cancel_);
    report.complaint = pass_on_holds(to_hold_, true);
    report.complaint += pass_on_holds(to_release_, false);
    return report;
  }

 private:
  SubmissionRecord* submission_of(const Job& job) {
    const auto found = job.submission ? submissions_.find(*job.submission) : submissions_.end();
    return found != submissions_.end() ? &found->second : nullptr;
  }

  // A job that we took for ended may be listed again: it was lost, or somebody requeued it.
  std::vector<Observation> sort_out_untracked(const Status& status) {
    std::vector<bool> matched(status.jobs.size());
    for (const Observation* seen : sightings_) {
      if (seen != nullptr) matched[seen - status.jobs.data()] = true;
    }
    std::vector<Observation> untracked_jobs;
    for (const Observation& seen : status.jobs) {
      if (matched[&seen - status.jobs.data()]) continue;
      const auto submission =
          seen.token.empty() ? std::nullopt : find_submission_by_token(ledger_, seen.token);
      if (!submission) {
        untracked_jobs.push_back(seen);
      } else if (!is_final(seen.state) && (submission->status == SendStatus::not_sent ||
                                           has_been_left(ledger_, submission->id, seen.index))) {
        // The call arrived late, or somebody requeued the job. rq has since deferred it or sent it again, so
        // this copy would run twice.
        to_cancel_.push_back(ref_of_sighting(seen, submission->created));
      } else if (!is_final(seen.state)) {
        revive(seen, *submission);
      }
    }
    return untracked_jobs;
  }

  void revive(const Observation& seen, const SubmissionRecord& submission) {
    auto known = find_jobs_by_scheduler_id(ledger_, submission.site, seen.job_id);
    if (known.empty()) known = jobs_of_submission(ledger_, submission.id);
    for (Job& job : known) {
      // A job that ended after this query began is merely newer than the listing.
      const bool is_it = job.submission == submission.id && job.task_index == seen.index &&
                         (job.job_id.empty() || job.job_id == seen.job_id);
      if (!is_it || !job.settled || job.ended >= evidence_.now) continue;
      // A job that was copied from another ledger is followed by that ledger.
      if (job.source != JobSource::rq) continue;
      submissions_.emplace(submission.id, submission);
      jobs_.push_back(std::move(job));
      sightings_.push_back(&seen);
    }
  }

  void read_records() {
    std::set<SubmissionId> read;
    for (std::size_t at = 0; at < jobs_.size(); ++at) {
      const SubmissionRecord* const submission = submission_of(jobs_[at]);
      const bool is_live = sightings_[at] != nullptr && !is_final(sightings_[at]->state);
      if (submission == nullptr || !submission->recorded || is_live || !read.insert(submission->id).second)
        continue;
      for (auto& [id, runs] :
           read_run_records(sites_.of(jobs_[at].profile).spool().root() / submission->token)) {
        records_[{submission->id, id}] = std::move(runs);
      }
    }
  }

  void apply(const Job& before, const Observation* seen) {
    const Site& site = sites_.of(before.profile);
    SubmissionRecord* const submission = submission_of(before);
    Evidence evidence = evidence_;
    evidence.seen = seen;
    evidence.submission = submission;
    evidence.may_wait = seen == nullptr && before.state == State::submitting &&
                        may_wait_in_ledger(existing_job(ledger_, before.id));
    if (const auto found = records_.find({before.submission.value_or(0), before.id});
        found != records_.end()) {
      evidence.records = found->second;
    }
    evidence.measured = measurements_.runs_of(before.id);
    const auto attempts_before =
        before.attempts > 0 ? attempts_of(ledger_, before.id) : std::vector<Attempt>{};
    auto attempts = attempts_before;
    Job job = before;
    reconcile(job, attempts, evidence, site.profile());
    name_files(job, attempts, seen);
    if (seen != nullptr && job.wants_hold && is_waiting(job.state) && !job.cancel_requested)
      (*job.wants_hold ? to_hold_ : to_release_)[job.id] = ref_of_sighting(*seen, job.submitted);
    if (seen != nullptr && (seen->must_be_removed || (job.cancel_requested && !is_final(job.state)))) {
      to_cancel_.push_back(ref_of_sighting(*seen, job.submitted));
    }
    if (job == before && attempts == attempts_before) return;
    // The row has changed since the query began, so the answer may be older than what it holds.
    if (!save_job(ledger_, job)) return;
    if (attempts != attempts_before) save_attempts(ledger_, job.id, attempts);
    if (seen != nullptr && submission != nullptr && submission->base_id.empty()) {
      submission->status = SendStatus::accepted;
      submission->base_id = seen->base_id;
      save_submission(ledger_, *submission);
      // This must be done before a retry takes the job off this submission.
      add_to_sent_list(site_, *submission);
    }
    if (job.state == State::deferred && submission != nullptr && submission->status != SendStatus::not_sent) {
      submission->status = SendStatus::not_sent;
      save_submission(ledger_, *submission);
    }
    if (before.update_deadline && !job.update_deadline) interrupted_updates_.push_back(job.id);
    if (is_final(job.state)) finish(site, job, before, attempts);
    if (submission != nullptr && (job.settled || !job.submission))
      finished_[&site].tokens.insert(submission->token);
  }

  void name_files(const Job& job, std::vector<Attempt>& attempts, const Observation* seen) {
    for (Attempt& attempt : attempts) {
      if (!job.submission || attempt.submission != job.submission || !attempt.output.empty()) continue;
      const auto [patterns, is_new] = file_patterns_.try_emplace(*job.submission);
      if (is_new) patterns->second = submission_files(ledger_, *job.submission);
      JobFiles files =
          files_in_submission(ledger_, job, patterns->second,
                              {seen != nullptr ? std::string_view(seen->task_number) : "", attempt.run.node});
      attempt.output = std::move(files.output);
      attempt.error = std::move(files.error);
    }
  }

  // The scheduler is told once, whatever it answers, so that its own commands can undo what rq's have done.
  std::string pass_on_holds(const std::map<JobId, JobRef>& jobs, bool held) {
    if (jobs.empty()) return "";
    std::vector<JobRef> refs;
    Selector selector;
    for (const auto& [id, ref] : jobs) {
      selector.ids.push_back(id);
      refs.push_back(ref);
    }
    std::string complaint = site_.scheduler().set_hold(refs, held);
    ledger_.transact([&] {
      for (Job& job : live_jobs(ledger_, selector)) {
        if (job.wants_hold != held) continue;
        job.wants_hold.reset();
        save_job(ledger_, job);
      }
    });
    return complaint;
  }

  void finish(const Site& site, Job& job, const Job& before, std::vector<Attempt>& attempts) {
    const State previous = before.state;
    finished_[&site].environments.insert(job.environment);
    if (is_final(previous) && previous != State::lost) return;
    if (job.may_run_again()) {
      // A job that was requeued, held and then dropped keeps its hold. One that passed its memory or time
      // does not: HTCondor holds such a job by itself.
      const bool failed_on_hold =
          previous == State::held && job.state == State::failed && job.attempts == before.attempts;
      plan_retry(site, advisor_, job, attempts);
      if (job.reason.kind == Reason::Kind::goes_on) save_attempts(ledger_, job.id, attempts);
      // A hold that came too late for the last attempt is in time for this one.
      if (job.state == State::deferred && before.wants_hold.value_or(failed_on_hold)) job.wants_hold = true;
      save_job(ledger_, job);
    }
    if (job.state != previous) report_end(ledger_, job, evidence_.now);
  }

  const Site& site_;
  Ledger& ledger_;
  std::vector<Job> jobs_;
  ProfileSites sites_;
  LedgerAdvisor advisor_;
  std::map<SubmissionId, SubmissionRecord> submissions_;
  std::vector<const Observation*> sightings_;
  std::map<std::pair<SubmissionId, JobId>, std::vector<RecordedRun>> records_;
  Measurements measurements_;
  Evidence evidence_;
  std::vector<JobRef> to_cancel_;
  std::map<JobId, JobRef> to_hold_;
  std::map<JobId, JobRef> to_release_;
  std::map<SubmissionId, JobFiles> file_patterns_;
  std::vector<JobId> interrupted_updates_;
  /// What jobs that have ended leave in the spool.
  struct Leftovers {
    std::set<std::string> environments;
    std::set<std::string> tokens;
  };
  std::map<const Site*, Leftovers> finished_;
};

void cancel_needless_packs(const Site& site, const std::set<JobId>& ids) {
  const Selector selector{.ids = {ids.begin(), ids.end()}};
  if (ids.empty()) return;
  // The first look-up cancels, and the second reads the result.
  for (int round = 0; round < 2; ++round) Synchroniser(site, live_jobs(site.ledger(), selector)).run(false);
  follow_packs(site, ids);
}

// Agents report through files, so this is done even when `poll_interval` forbids asking the scheduler.
void follow_open_packs(const Site& site) {
  std::set<JobId> ids;
  for (const Pack& pack : open_packs(site.ledger(), site.name())) ids.insert(pack.job);
  cancel_needless_packs(site, follow_packs(site, ids));
}

void follow_missed_sendings(const Site& site) {
  for (auto ids = catch_up_with_sent_list(site); !ids.empty(); ids = catch_up_with_sent_list(site))
    look_up_jobs(site, live_jobs(site.ledger(), {.ids = ids}));
}

}  // namespace

JobRef ref_of(const Job& job, const SubmissionRecord* submission) {
  if (submission == nullptr)
    return {.job_id = job.job_id, .index = job.task_index, .submitted = job.submitted};
  return {submission->token, submission->base_id, job.job_id,
          job.task_index,    submission->created, submission->name};
}

SyncReport look_up_jobs(const Site& site, std::vector<Job> jobs) {
  std::set<JobId> packs;
  for (const Job& job : jobs) {
    if (job.pack || job.is_pack()) packs.insert(job.pack.value_or(job.id));
  }
  std::erase_if(jobs, [](const Job& job) { return job.is_pack(); });
  for (const JobId id : packs) {
    if (auto pack = find_job(site.ledger(), id); pack && !pack->settled) jobs.push_back(std::move(*pack));
  }
  SyncReport report = Synchroniser(site, std::move(jobs)).run(false);
  cancel_needless_packs(site, consult_packs(site, packs));
  return report;
}

void withdraw_tasks(const Site& site, std::vector<Job> jobs) {
  std::erase_if(jobs, [](const Job& job) { return !job.pack || job.state != State::pending; });
  std::set<JobId> packs;
  for (const Job& task : jobs) packs.insert(*task.pack);
  cancel_needless_packs(site, consult_packs(site, packs, jobs));
}

void settle_submissions(const Site& site) {
  Ledger& ledger = site.ledger();
  std::vector<Job> jobs = unconfirmed_jobs(ledger, site.name());
  if (jobs.empty()) return;
  release_abandoned(site, jobs);
  jobs = unconfirmed_jobs(ledger, site.name());
  const auto submissions = tracked_submissions(ledger, site.name());
  std::map<SubmissionId, bool> awaited;
  // A live owner is about to write the answer itself.
  for (const auto& [id, submission] : submissions) {
    awaited[id] = submission.status == SendStatus::sending && site.now() <= submission.deadline &&
                  site.processes().liveness_of(submission.owner) == os::Liveness::alive;
  }
  std::erase_if(jobs, [&](const Job& job) { return awaited[job.submission.value_or(0)]; });
  look_up_jobs(site, std::move(jobs));
}

SyncReport sync_site(const Site& site) {
  register_site(site);
  Ledger& ledger = site.ledger();
  const std::string& site_name = site.name();
  follow_missed_sendings(site);
  if (!claim_listing(ledger, site_name, site.clock().since_epoch(), site.poll_interval())) {
    settle_submissions(site);
    follow_open_packs(site);
    return {};
  }
  release_abandoned(site, unconfirmed_jobs(ledger, site_name));
  try {
    SyncReport report = Synchroniser(site, tracked_jobs(ledger, site_name)).run(true);
    // A job that was retried just now may have been sent again already.
    if (has_missed_sendings(site)) follow_missed_sendings(site);
    follow_open_packs(site);
    return report;
  } catch (const UnreachableError& error) {
    record_failure(ledger, site_name, site.now(), error.what());
    throw;
  }
}

}  // namespace rq
