#include "rq/import/ledger/job_writer.hpp"

#include <algorithm>

#include "rq/import/merge.hpp"
#include "rq/import/store.hpp"
#include "rq/import/traces.hpp"
#include "rq/ledger/jobs.hpp"
#include "rq/ledger/spending.hpp"
#include "rq/ledger/submissions.hpp"
#include "rq/scheduler/common/identity.hpp"

namespace rq {
namespace {

// What the scheduler's history would say of the job's latest submission.
Observation as_record(const ForeignJob& foreign) {
  const Job& job = foreign.job;
  Observation seen{.job_id = job.job_id,
                   .index = job.task_index,
                   .state = job.state,
                   .reason = describe(job.reason),
                   .name = job.name,
                   .account = job.account,
                   .partition = job.partition,
                   .submitted = job.submitted,
                   .eligible = job.eligible,
                   .ended = job.ended,
                   .settled = true};
  if (const auto sent = foreign.submissions.find(job.submission.value_or(0));
      sent != foreign.submissions.end())
    seen.submitted = sent->second.created;
  seen.runs = known_runs(job, foreign.attempts);
  return seen;
}

std::string leading_number(std::string_view job_id) {
  return std::string(job_id.substr(0, job_id.find_first_not_of("0123456789")));
}

// An import from the scheduler takes each retry of a job for a job of its own.
void drop_earlier_runs_known_apart(Ledger& ledger, const ForeignJob& foreign) {
  for (const Attempt& attempt : foreign.attempts) {
    const auto sent = foreign.submissions.find(attempt.submission.value_or(0));
    if (attempt.submission == foreign.job.submission || sent == foreign.submissions.end()) continue;
    // A task's id is its array's number, and then a mark that is no digit.
    const auto apart = ledger.value<JobId>(
        "SELECT id FROM job INDEXED BY job_by_scheduler_id WHERE job_id >= ?1 AND job_id < ?1 || '~'"
        " AND substr(job_id, length(?1) + 1, 1) NOT GLOB '[0-9]' AND site = ?2 AND task_index IS ?3"
        " AND source != 'rq' AND settled AND submission IS NULL AND abs(submitted - ?4) <= ?5"
        " AND id NOT IN (SELECT parent FROM gate_parent)",
        leading_number(sent->second.base_id), foreign.job.site, attempt.task_index, sent->second.created,
        clock_slack);
    if (apart) keeping_spending(ledger, *apart, [&] { delete_job(ledger, *apart); });
  }
}

// Whether this ledger has seen the end of a run that the other one last saw going on.
bool has_seen_more(const Job& known, const Job& copy) {
  return is_final(known.state) && !is_final(copy.state) && known.job_id == copy.job_id &&
         known.attempts >= copy.attempts;
}

}  // namespace

ForeignJobWriter::ForeignJobWriter(Ledger& ledger, ImportTally& tally)
    : ledger_(ledger), tally_(tally), is_pruned_(has_daily_totals(ledger)) {}

void ForeignJobWriter::write(ForeignJob foreign) {
  if (foreign.job.source == JobSource::others) ++tally_.others;
  const Effect effect = foreign.origin.empty() ? write_observed(foreign) : write_submitted(foreign);
  ++(effect == Effect::added ? tally_.added : effect == Effect::updated ? tally_.updated : tally_.known);
}

// The ledger that submitted a job knows most of it.
ForeignJobWriter::Effect ForeignJobWriter::write_submitted(ForeignJob& foreign) {
  const auto original = find_job(ledger_, id_in_origin(foreign.origin));
  if (original && original->source == JobSource::rq && origin_of(*original) == foreign.origin)
    return Effect::known;
  std::optional<JobId> id;
  Count version = 0;
  if (Query row = ledger_.query("SELECT job, version FROM copied_job WHERE origin = ?", foreign.origin);
      row.next())
    row.read(id, version);
  if (version > foreign.version) return Effect::known;
  std::optional<Job> known =
      id ? find_job(ledger_, *id) : find_by_scheduler_id(foreign.job, as_record(foreign));
  // Two jobs that rq submitted are never one, even where two clusters go by one name.
  if (!id && known && (known->source == JobSource::rq || known->submission)) known.reset();
  return known ? replace(*known, foreign) : insert(foreign);
}

// Both ledgers have it from a scheduler or a file, so each may know something more.
ForeignJobWriter::Effect ForeignJobWriter::write_observed(ForeignJob& foreign) {
  Observation seen = as_record(foreign);
  const std::optional<Job> known = find_by_scheduler_id(foreign.job, seen);
  if (!known) return was_sent_from_here(foreign.job, seen) ? Effect::known : insert(foreign);
  if (known->source == JobSource::rq || !known->settled) return Effect::known;
  Job job = *known;
  std::vector<Attempt> attempts = attempts_of(ledger_, job.id);
  const auto same_run = [](const Attempt& left, const Attempt& right) { return left.run == right.run; };
  if (job.state != foreign.job.state || !std::ranges::equal(attempts, foreign.attempts, same_run)) {
    merge_record(job, attempts, std::move(seen), Profile{}, std::nullopt);
    // The rates are the other site's, which no profile here has.
    for (Attempt& attempt : attempts) {
      const auto theirs = std::ranges::find(foreign.attempts, attempt.run.started,
                                            [](const Attempt& one) { return one.run.started; });
      if (theirs != foreign.attempts.end() && attempt.run.started > known->started)
        attempt.hourly_charge = theirs->hourly_charge;
    }
  }
  if (foreign.job.source == JobSource::imported) job.source = JobSource::imported;
  return save_if_changed(*known, job, attempts);
}

ForeignJobWriter::Effect ForeignJobWriter::insert(ForeignJob& foreign) {
  if (is_pruned_ && is_in_daily_totals(ledger_, foreign.job, foreign.attempts)) {
    ++tally_.pruned;
    return Effect::known;
  }
  adopt_submissions(foreign);
  insert_job(ledger_, foreign.job);
  insert_attempts(ledger_, foreign.job.id, foreign.attempts);
  save_loans(ledger_, foreign.job, foreign.loans);
  note_origin(foreign);
  return Effect::added;
}

ForeignJobWriter::Effect ForeignJobWriter::replace(const Job& known, ForeignJob& foreign) {
  Job& job = foreign.job;
  job.id = known.id;
  job.version = known.version;
  note_origin(foreign);
  // Passes here follow it already.
  if (!known.settled || has_seen_more(known, job)) return Effect::known;
  if (known.source == JobSource::imported) job.source = known.source;
  const std::vector<Attempt> before = attempts_of(ledger_, known.id);
  for (Attempt& attempt : foreign.attempts) {
    const auto same =
        std::ranges::find(before, attempt.run.started, [](const Attempt& one) { return one.run.started; });
    if (same == before.end()) continue;
    // An older copy of the same version has seen less of a run that goes on.
    if (attempt.run.state == State::running && same->run.elapsed > attempt.run.elapsed) return Effect::known;
    attempt.run.fill_gaps_from(same->run);
  }
  adopt_submissions(foreign);
  save_loans(ledger_, job, foreign.loans);
  return save_if_changed(known, job, foreign.attempts);
}

ForeignJobWriter::Effect ForeignJobWriter::save_if_changed(const Job& before, Job& job,
                                                           const std::vector<Attempt>& attempts) {
  if (job == before && attempts == attempts_of(ledger_, job.id)) return Effect::known;
  save_job(ledger_, job);
  save_attempts(ledger_, job.id, attempts);
  return Effect::updated;
}

std::optional<Job> ForeignJobWriter::find_by_scheduler_id(const Job& job, const Observation& seen) {
  for (Job& known : find_jobs_by_scheduler_id(ledger_, job.site, job.job_id)) {
    if (is_record_of(known, seen) || is_made_up_id(job.job_id)) return std::move(known);
  }
  return std::nullopt;
}

// Such as the first try of a job that has had another id since.
bool ForeignJobWriter::was_sent_from_here(const Job& job, const Observation& seen) {
  const auto submissions =
      accepted_submissions(ledger_, job.site, job.task_index ? leading_number(job.job_id) : job.job_id);
  return std::ranges::any_of(submissions,
                             [&](const OwnSubmission& sent) { return begins_within(seen, sent.span); });
}

// With their tokens here, a later import from the scheduler knows every try of the job.
void ForeignJobWriter::adopt_submissions(ForeignJob& foreign) {
  drop_earlier_runs_known_apart(ledger_, foreign);
  for (auto& [their_id, submission] : foreign.submissions) {
    if (const auto known = find_submission_by_token(ledger_, submission.token)) {
      submission.id = known->id;
    } else {
      insert_submission(ledger_, submission);
    }
  }
  const auto renumber = [&](std::optional<SubmissionId>& id) {
    const auto found = foreign.submissions.find(id.value_or(0));
    id = found != foreign.submissions.end() ? std::optional{found->second.id} : std::nullopt;
  };
  renumber(foreign.job.submission);
  for (Attempt& attempt : foreign.attempts) renumber(attempt.submission);
}

void ForeignJobWriter::note_origin(const ForeignJob& foreign) {
  if (foreign.origin.empty()) return;
  ledger_.run(
      "INSERT INTO copied_job VALUES (?, ?, ?)"
      " ON CONFLICT (origin) DO UPDATE SET version = ?3 WHERE version < ?3",
      foreign.origin, foreign.job.id, foreign.version);
}

}  // namespace rq
