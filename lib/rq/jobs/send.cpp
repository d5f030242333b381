// The Dispatcher from the call to the scheduler on; reserve.cpp has what comes before.
#include <sys/stat.h>

#include <fmt/format.h>

#include "rq/jobs/dispatcher.hpp"
#include "rq/jobs/sync.hpp"
#include "rq/ledger/jobs.hpp"
#include "rq/ledger/sites.hpp"
#include "rq/ledger/submissions.hpp"
#include "rq/os/clock.hpp"
#include "rq/os/identity.hpp"

namespace rq {
namespace {

// The submit command passes its own mask on to the job.
class FileModeMask {
 public:
  explicit FileModeMask(std::optional<Count> mask) {
    if (mask) previous_ = umask(static_cast<mode_t>(*mask));
  }
  FileModeMask(const FileModeMask&) = delete;
  FileModeMask& operator=(const FileModeMask&) = delete;
  ~FileModeMask() {
    if (previous_) umask(*previous_);
  }

 private:
  std::optional<mode_t> previous_;
};

SubmissionRecord::Stage stage_after(Answer::Outcome outcome) {
  switch (outcome) {
    case Answer::Outcome::accepted: return SubmissionRecord::Stage::accepted;
    case Answer::Outcome::refused: return SubmissionRecord::Stage::refused;
    case Answer::Outcome::not_sent: return SubmissionRecord::Stage::unsent;
    case Answer::Outcome::unknown: break;
  }
  return SubmissionRecord::Stage::unknown;
}

Outcome::Kind kind_after(const Answer& answer, const Job& job) {
  if (job.state == State::deferred) return Outcome::Kind::deferred;
  switch (answer.outcome) {
    case Answer::Outcome::accepted: return Outcome::Kind::submitted;
    case Answer::Outcome::refused: return Outcome::Kind::refused;
    case Answer::Outcome::not_sent: return Outcome::Kind::not_sent;
    case Answer::Outcome::unknown: break;
  }
  // A pass may have found the job while the call hung.
  return job.job_id.empty() ? Outcome::Kind::unknown : Outcome::Kind::submitted;
}

}  // namespace

void Dispatcher::send(Parcel& parcel) {
  if (session_.is_dry_run()) {
    Submission submission = submission_for(session_, parcel);
    submission.environment = os::Environment::current();
    const Invocation invocation = session_.scheduler().prepare(submission);
    if (options_.preview) options_.preview(invocation);
    return;
  }
  if (stopped_by_) return confirm(parcel, *stopped_by_);
  if (parcel.record.stage != SubmissionRecord::Stage::sending && !mark_sending(parcel)) {
    return confirm(parcel, {.outcome = Answer::Outcome::not_sent, .message = "its reservation ran out"});
  }
  const Answer answer = call_scheduler(parcel);
  const bool no_answer =
      answer.outcome == Answer::Outcome::not_sent || answer.outcome == Answer::Outcome::unknown;
  if (no_answer) {
    stopped_by_ = {.outcome = Answer::Outcome::not_sent, .message = "not tried, after: " + answer.message};
  }
  try {
    confirm(parcel, answer);
  } catch (const Error& error) {
    if (answer.outcome != Answer::Outcome::accepted) throw;
    throw Error(fmt::format("{}\nThe scheduler has taken job {} as {}; the next rq-watch will record that",
                            error.what(), parcel.members.front().order->job.id, answer.batch_id));
  }
}

bool Dispatcher::mark_sending(Parcel& parcel) {
  Ledger& ledger = session_.ledger();
  const Site& site = session_.profile().site;
  SubmissionRecord& record = parcel.record;
  if (site.submit_interval) {
    const Milliseconds wait =
        claim_submit_slot(ledger, record.site, os::since_epoch(), *site.submit_interval);
    extend_reservations(ledger, record.owner, record.id, os::now() + std::chrono::ceil<Seconds>(wait) + 10s);
    for (const os::Stopwatch waited; waited.elapsed() < wait;) os::sleep_for(wait - waited.elapsed());
  }
  bool still_ours = false;
  ledger.transact([&] {
    still_ours = find_submission(ledger, record.id).value().stage == SubmissionRecord::Stage::reserved;
    if (!still_ours) return;
    record.stage = SubmissionRecord::Stage::sending;
    record.deadline = os::now() + site.command_timeout + 1s;
    save_submission(ledger, record);
    extend_reservations(ledger, record.owner, record.id, record.deadline + 10s);
  });
  return still_ours;
}

Answer Dispatcher::call_scheduler(const Parcel& parcel) {
  const Order& first = *parcel.members.front().order;
  Submission submission;
  Invocation invocation;
  try {
    submission = submission_for(session_, parcel);
    const bool sent_later = options_.bundle == nullptr && !first.job.bundle.empty();
    auto environment =
        sent_later ? saved_environment(session_, first.job.bundle) : os::Environment::current();
    if (!environment) throw InputError("its saved environment is gone from " + session_.spool().string());
    if (!os::file_exists(submission.directory)) {
      throw InputError(fmt::format("its working directory {} does not exist", submission.directory.string()));
    }
    submission.environment = std::move(*environment);
    invocation = session_.scheduler().prepare(submission);
    // After a long stop, the job may have been given up for lost, and its key used again.
    if (os::now() > parcel.record.deadline) throw Error("its reservation ran out");
    os::make_folders(submission.folder);
  } catch (const Error& error) {
    const bool may_pass = error.status() == Exit::failure || error.status() == Exit::unreachable;
    return {.outcome = may_pass ? Answer::Outcome::not_sent : Answer::Outcome::refused,
            .message = error.what()};
  }
  const FileModeMask mask(first.recipe.file_mode_mask);
  return session_.scheduler().submit(submission, invocation);
}

void Dispatcher::confirm(Parcel& parcel, const Answer& answer) {
  Ledger& ledger = session_.ledger();
  const Instant now = os::now();
  const bool accepted = answer.outcome == Answer::Outcome::accepted;
  const bool may_pass = answer.outcome == Answer::Outcome::not_sent || answer.passing;
  const auto record_answer = [&](Job& job, const Recipe& recipe) {
    if (accepted) {
      job.state = State::pending;
      job.ended.reset();
      job.job_id = session_.scheduler().job_id(answer.batch_id, job.task_index);
    } else if (answer.outcome == Answer::Outcome::unknown) {
      job.reason = "no answer from the scheduler";
    } else {
      give_back(job, recipe.defer && may_pass, answer.message, now);
    }
    if (!save_job(ledger, job)) return false;
    // Nobody is watching a pass, so its refusals need telling.
    if (options_.in_pass) report_end(ledger, job, now);
    return true;
  };
  ledger.transact([&] {
    if (find_submission(ledger, parcel.record.id).value().batch_id.empty()) {
      parcel.record.stage = stage_after(answer.outcome);
      parcel.record.batch_id = answer.batch_id;
      parcel.record.message = answer.message;
      save_submission(ledger, parcel.record);
    }
    for (const Parcel::Member& member : parcel.members) {
      auto& outcome = static_cast<Outcome&>(*member.order);
      Job& job = outcome.job;
      if (!record_answer(job, outcome.recipe)) {
        job = find_job(ledger, job.id).value();
        if (job.submission == parcel.record.id && job.job_id.empty()) record_answer(job, outcome.recipe);
      }
      outcome.kind = kind_after(answer, job);
      if (!accepted) outcome.reasons = {answer.message};
    }
  });
  if (accepted && !trim(answer.message).empty()) session_.console().note(trim(answer.message));
  if (!accepted && answer.outcome != Answer::Outcome::unknown)
    os::remove_tree(session_.spool() / parcel.record.token);
}

}  // namespace rq
