#include "rq/import/importer.hpp"

#include "rq/import/merge.hpp"
#include "rq/import/store.hpp"
#include "rq/import/traces.hpp"
#include "rq/ledger/daily_totals.hpp"
#include "rq/ledger/jobs.hpp"
#include "rq/ledger/submissions.hpp"
#include "rq/scheduler/common/identity.hpp"

namespace rq {
namespace {

constexpr std::size_t records_per_transaction = 5000;
/// Few enough to stay in the processor's cache.
constexpr std::size_t jobs_per_insert = 256;

// A record without its time of submission begins with its start, which may be any time later.
bool was_made_within(const Observation& seen, TimeRange span) {
  return begins_within(seen, {span.since, seen.submitted ? span.until : distant_future});
}

void apply_facts(Job& job, const WorkflowFacts& facts) {
  if (job.source != JobSource::rq && !facts.job_class.empty()) job.job_class = facts.job_class;
  if (!job.input) job.input = facts.input;
}

}  // namespace

void Importer::add(Observation&& seen, WorkflowFacts facts) {
  if (seen.job_id.empty()) return;
  JobWithAttempts as_new = new_job(seen, facts);
  held_back_.push_back({std::move(seen), std::move(facts), std::move(as_new)});
  if (held_back_.size() < records_per_transaction) return;
  await_writer();
  held_back_.swap(being_written_);
  writer_ = std::async([this] { write_all(being_written_); });
  held_back_.clear();
}

void Importer::flush() {
  await_writer();
  being_written_ = std::exchange(held_back_, {});
  write_all(being_written_);
}

JobWithAttempts Importer::new_job(Observation seen, const WorkflowFacts& facts) const {
  if (!recorded_span(seen)) seen.submitted = clock_.now();
  JobWithAttempts made{job_from_record(seen, target_.site, profile_)};
  Job& job = made.job;
  if (!is_own(seen)) job.source = JobSource::others;
  if (job.user.empty()) job.user = target_.own_user;
  merge_record(job, made.attempts, std::move(seen), profile_, tracked_at(job));
  apply_facts(job, facts);
  return made;
}

void Importer::await_writer() {
  if (writer_.valid()) writer_.get();
}

void Importer::write_all(Records& records) {
  if (records.empty()) return;
  new_jobs_.clear();
  new_job_ids_.clear();
  ledger_.enlarge_cache();
  ledger_.transact([&] {
    has_submissions_ = has_submissions(ledger_);
    is_pruned_ = has_daily_totals(ledger_);
    for (Record& record : records) {
      if (new_jobs_.size() >= jobs_per_insert || new_job_ids_.contains(record.seen.job_id)) insert_new_jobs();
      write(record);
    }
    insert_new_jobs();
  });
}

void Importer::insert_new_jobs() {
  insert_jobs(ledger_, new_jobs_);
  for (const JobWithAttempts* added : new_jobs_) count(added->job, Effect::added);
  new_jobs_.clear();
  new_job_ids_.clear();
}

void Importer::write(Record& record) {
  Observation& seen = record.seen;
  facts_ = std::move(record.facts);
  if (const auto submission = own_submission(seen)) return write_submitted(*submission, std::move(seen));
  for (const Job& job : find_jobs_by_scheduler_id(ledger_, target_.site, seen.job_id)) {
    if (is_made_up_id(seen.job_id)) return relabel(job);
    // Had the record had this job's token, it would have been found above.
    if (job.source == JobSource::rq && token_decides(seen)) continue;
    if (is_shifted_record_of(job, seen)) return count(job, Effect::known);
    if (is_record_of(job, seen)) return complete(job, std::move(seen));
  }
  insert(record.as_new);
}

std::optional<SubmissionId> Importer::own_submission(const Observation& seen) {
  if (!has_submissions_) return std::nullopt;
  if (token_decides(seen)) {
    const auto submission = seen.token.empty() ? std::nullopt : find_submission_by_token(ledger_, seen.token);
    return submission ? std::optional{submission->id} : std::nullopt;
  }
  const std::string& base_id = seen.base_id.empty() ? seen.job_id : seen.base_id;
  for (OwnSubmission& sent : accepted_submissions(ledger_, target_.site, base_id)) {
    // A requeue renews the submission time, at the latest when its last run ends.
    const auto job = job_sent_by(ledger_, sent.id, seen.job_id, seen.index);
    for (const Attempt& attempt : job ? attempts_of(ledger_, *job) : std::vector<Attempt>{}) {
      if (attempt.submission == sent.id) sent.span.until = std::max(sent.span.until, attempt.seen);
    }
    if (was_made_within(seen, sent.span)) return sent.id;
  }
  if (!is_own(seen) || !seen.submitted) return std::nullopt;
  for (const OwnSubmission& sent : unanswered_submissions(ledger_, target_.site, seen.name)) {
    // Only the token proves it, so the job is neither added nor changed.
    if (was_made_within(seen, sent.span)) return sent.id;
  }
  return std::nullopt;
}

void Importer::write_submitted(SubmissionId submission, Observation&& seen) {
  const auto id = job_sent_by(ledger_, submission, seen.job_id, seen.index);
  const auto job = id ? find_job(ledger_, *id) : std::nullopt;
  if (!job) {
    if (superseded_.insert(seen.job_id).second) ++tally_.known;
    return;
  }
  const bool is_latest = job->submission == submission &&
                         (job->job_id == seen.job_id || (job->job_id.empty() && !seen.token.empty()));
  is_latest ? complete(*job, std::move(seen)) : count(*job, Effect::known);
}

void Importer::insert(JobWithAttempts& fresh) {
  if (is_pruned_ && fresh.job.settled && is_in_daily_totals(ledger_, fresh.job, fresh.attempts)) {
    ++tally_.known;
    ++tally_.pruned;
    return;
  }
  new_job_ids_.insert(fresh.job.job_id);
  new_jobs_.push_back(&fresh);
}

void Importer::complete(const Job& before, Observation&& seen) {
  // The end of rq's own job brings retries and alerts, which are a pass's to see to.
  const bool left_to_passes = before.source == JobSource::rq
                                  ? !before.settled || !is_final(seen.state)
                                  : !before.settled && !target_.live && !is_final(seen.state);
  if (left_to_passes) return count(before, Effect::known);
  Job job = before;
  if (job.source == JobSource::others && !seen.user.empty() && is_own(seen)) job.source = JobSource::imported;
  const auto attempts_before = attempts_of(ledger_, job.id);
  auto attempts = attempts_before;
  const auto tracked = job.settled && is_final(seen.state) ? std::nullopt : tracked_at(job);
  merge_record(job, attempts, std::move(seen), profile_, tracked);
  apply_facts(job, facts_);
  if (job == before && attempts == attempts_before) return count(job, Effect::known);
  save_job(ledger_, job);
  if (attempts != attempts_before) save_attempts(ledger_, job.id, attempts);
  count(job, Effect::updated);
}

void Importer::relabel(const Job& before) {
  Job job = before;
  apply_facts(job, facts_);
  count(job, job != before && save_job(ledger_, job) ? Effect::updated : Effect::known);
}

bool Importer::is_own(const Observation& seen) const {
  return target_.only_own || seen.user.empty() || seen.user == target_.own_user;
}

std::optional<Instant> Importer::tracked_at(const Job& job) const {
  return target_.live && job.source == JobSource::imported ? std::optional{clock_.now()} : std::nullopt;
}

void Importer::count(const Job& job, Effect effect) {
  const auto at = static_cast<std::size_t>(job.id);
  if (at >= effects_.size()) effects_.resize(2 * at);
  const Effect before = effects_[at];
  if (effect <= before) return;
  effects_[at] = effect;
  if (before == Effect::known) --tally_.known;
  if (before == Effect::none && job.source == JobSource::others) ++tally_.others;
  ++(effect == Effect::added ? tally_.added : effect == Effect::updated ? tally_.updated : tally_.known);
}

}  // namespace rq
