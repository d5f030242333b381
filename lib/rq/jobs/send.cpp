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

Outcome::Kind kind_after(const SubmitAnswer& answer, const Job& job) {
  if (job.state == State::deferred) return Outcome::Kind::deferred;
  switch (answer.status) {
    case SendStatus::accepted: return Outcome::Kind::submitted;
    case SendStatus::refused: return Outcome::Kind::refused;
    case SendStatus::not_sent: return Outcome::Kind::not_sent;
    default: break;
  }
  // A pass may have found the job while the call hung.
  return job.job_id.empty() ? Outcome::Kind::unknown : Outcome::Kind::submitted;
}

}  // namespace

void Dispatcher::send(SubmitGroup& parcel) {
  if (site_.is_dry_run()) {
    Submission submission = submission_for(site_, parcel);
    submission.environment = os::Environment::current();
    const Invocation invocation = site_.scheduler().prepare(submission);
    if (options_.preview) options_.preview(invocation);
    return;
  }
  if (stopped_by_) return confirm(parcel, *stopped_by_);
  if (parcel.record.status != SendStatus::sending && !mark_sending(parcel)) {
    return confirm(parcel, {.status = SendStatus::not_sent, .message = "its reservation ran out"});
  }
  const SubmitAnswer answer = call_scheduler(parcel);
  const bool no_answer = answer.status == SendStatus::not_sent || answer.status == SendStatus::unknown;
  if (no_answer) {
    stopped_by_ = {.status = SendStatus::not_sent, .message = "not tried, after: " + answer.message};
  }
  try {
    confirm(parcel, answer);
  } catch (const Error& error) {
    if (answer.status != SendStatus::accepted) throw;
    throw Error(fmt::format("{}\nThe scheduler has taken job {} as {}; the next rq-watch will record that",
                            error.what(), parcel.members.front().order->job.id, answer.base_id));
  }
}

bool Dispatcher::mark_sending(SubmitGroup& parcel) {
  Ledger& ledger = site_.ledger();
  const SiteSettings& settings = site_.profile().site;
  SubmissionRecord& record = parcel.record;
  if (settings.submit_interval) {
    const Milliseconds wait =
        claim_submit_slot(ledger, record.site, os::since_epoch(), *settings.submit_interval);
    extend_reservations(ledger, record.owner, record.id, os::now() + std::chrono::ceil<Seconds>(wait) + 10s);
    for (const os::Stopwatch waited; waited.elapsed() < wait;) os::sleep_for(wait - waited.elapsed());
  }
  bool still_ours = false;
  ledger.transact([&] {
    still_ours = find_submission(ledger, record.id).value().status == SendStatus::reserved;
    if (!still_ours) return;
    record.status = SendStatus::sending;
    record.deadline = os::now() + settings.command_timeout + 1s;
    save_submission(ledger, record);
    extend_reservations(ledger, record.owner, record.id, record.deadline + 10s);
  });
  return still_ours;
}

SubmitAnswer Dispatcher::call_scheduler(const SubmitGroup& parcel) {
  const Order& first = *parcel.members.front().order;
  Submission submission;
  Invocation invocation;
  try {
    submission = submission_for(site_, parcel);
    const bool sent_later = options_.bundle == nullptr && !first.job.bundle.empty();
    auto environment = sent_later ? saved_environment(site_, first.job.bundle) : os::Environment::current();
    if (!environment) throw InputError("its saved environment is gone from " + site_.spool().root().string());
    if (!os::file_exists(submission.directory)) {
      throw InputError(fmt::format("its working directory {} does not exist", submission.directory.string()));
    }
    submission.environment = std::move(*environment);
    invocation = site_.scheduler().prepare(submission);
    // After a long stop, the job may have been given up for lost, and its key used again.
    if (os::now() > parcel.record.deadline) throw Error("its reservation ran out");
    os::make_folders(submission.folder);
  } catch (const Error& error) {
    const bool may_pass = error.status() == Exit::failure || error.status() == Exit::unreachable;
    return {.status = may_pass ? SendStatus::not_sent : SendStatus::refused, .message = error.what()};
  }
  const FileModeMask mask(first.spec.file_mode_mask);
  return site_.scheduler().submit(submission, invocation);
}

void Dispatcher::confirm(SubmitGroup& parcel, const SubmitAnswer& answer) {
  Ledger& ledger = site_.ledger();
  const Instant now = os::now();
  const bool accepted = answer.status == SendStatus::accepted;
  const bool may_pass = answer.status == SendStatus::not_sent || answer.temporary;
  const auto record_answer = [&](Job& job, const JobSpec& spec) {
    if (accepted) {
      job.state = State::pending;
      job.ended.reset();
      job.job_id = site_.scheduler().job_id(answer.base_id, job.task_index);
    } else if (answer.status == SendStatus::unknown) {
      job.reason = "no answer from the scheduler";
    } else {
      give_back(job, spec.defer && may_pass, answer.message, now);
    }
    if (!save_job(ledger, job)) return false;
    // Nobody is watching a pass, so its refusals need telling.
    if (options_.in_pass) report_end(ledger, job, now);
    return true;
  };
  ledger.transact([&] {
    if (find_submission(ledger, parcel.record.id).value().base_id.empty()) {
      parcel.record.status = answer.status;
      parcel.record.base_id = answer.base_id;
      parcel.record.message = answer.message;
      save_submission(ledger, parcel.record);
    }
    for (const SubmitGroup::Member& member : parcel.members) {
      auto& outcome = static_cast<Outcome&>(*member.order);
      Job& job = outcome.job;
      if (!record_answer(job, outcome.spec)) {
        job = find_job(ledger, job.id).value();
        if (job.submission == parcel.record.id && job.job_id.empty()) record_answer(job, outcome.spec);
      }
      outcome.kind = kind_after(answer, job);
      if (!accepted) outcome.reasons = {answer.message};
    }
  });
  if (accepted && !trim(answer.message).empty()) site_.note(trim(answer.message));
  if (!accepted && answer.status != SendStatus::unknown)
    os::remove_tree(site_.spool().root() / parcel.record.token);
}

}  // namespace rq
