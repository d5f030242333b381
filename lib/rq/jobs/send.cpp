#include "rq/jobs/send.hpp"

#include <sys/stat.h>

#include <fmt/format.h>

#include "rq/jobs/endings.hpp"
#include "rq/ledger/jobs.hpp"
#include "rq/ledger/sites.hpp"
#include "rq/ledger/submissions.hpp"
#include "rq/model/lifecycle.hpp"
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

}  // namespace

void open_submission(const Site& site, SubmitGroup& group, bool recorded, bool at_once) {
  const Instant now = site.now();
  group.record = {.site = site.name(),
                  .token = os::random_token(),
                  .status = at_once ? SendStatus::sending : SendStatus::reserved,
                  .created = now,
                  .deadline = now + site.profile().site.command_timeout + (at_once ? 1s : 2min),
                  .owner = site.processes().self(),
                  .recorded = recorded};
  insert_submission(site.ledger(), group.record);
  for (const SubmitGroup::Member& member : group.members) member.outgoing->job.submission = group.record.id;
}

void Sender::send_all(std::vector<SubmitGroup> groups) {
  for (SubmitGroup& group : groups) {
    send(group);
    if (options_.on_sent) options_.on_sent(std::ssize(group.members));
  }
}

void Sender::send(SubmitGroup& group) {
  if (stopped_by_) return confirm(group, *stopped_by_);
  if (group.record.status != SendStatus::sending && !mark_sending(group)) {
    return confirm(group, {.status = SendStatus::not_sent, .message = "its reservation ran out"});
  }
  const SubmitAnswer answer = call_scheduler(group);
  const bool no_answer = answer.status == SendStatus::not_sent || answer.status == SendStatus::unknown;
  if (no_answer) {
    stopped_by_ = {.status = SendStatus::not_sent, .message = "not tried, after: " + answer.message};
  }
  try {
    confirm(group, answer);
  } catch (const Error& error) {
    if (answer.status != SendStatus::accepted) throw;
    throw Error(fmt::format("{}\nThe scheduler has taken job {} as {}; the next rq-watch will record that",
                            error.what(), group.members.front().outgoing->job.id, answer.base_id));
  }
}

bool Sender::mark_sending(SubmitGroup& group) {
  Ledger& ledger = site_.ledger();
  const SiteSettings& settings = site_.profile().site;
  SubmissionRecord& record = group.record;
  if (settings.submit_interval) {
    os::Clock& clock = site_.clock();
    const Milliseconds wait =
        claim_submit_slot(ledger, record.site, clock.since_epoch(), *settings.submit_interval);
    extend_reservations(ledger, record.owner, record.id,
                        site_.now() + std::chrono::ceil<Seconds>(wait) + 10s);
    for (const Milliseconds end = clock.steady() + wait; clock.steady() < end;)
      clock.sleep_for(end - clock.steady());
  }
  bool still_ours = false;
  ledger.transact([&] {
    still_ours = find_submission(ledger, record.id).value().status == SendStatus::reserved;
    if (!still_ours) return;
    record.status = SendStatus::sending;
    record.deadline = site_.now() + settings.command_timeout + 1s;
    save_submission(ledger, record);
    extend_reservations(ledger, record.owner, record.id, record.deadline + 10s);
  });
  return still_ours;
}

SubmitAnswer Sender::call_scheduler(const SubmitGroup& group) {
  const OutgoingJob& first = *group.members.front().outgoing;
  Submission submission;
  Invocation invocation;
  try {
    submission = submission_for(site_, group);
    const bool sent_later = options_.bundle == nullptr && !first.job.bundle.empty();
    auto environment = sent_later ? saved_environment(site_, first.job.bundle) : os::Environment::current();
    if (!environment) throw InputError("its saved environment is gone from " + site_.spool().root().string());
    if (!os::file_exists(submission.directory)) {
      throw InputError(fmt::format("its working directory {} does not exist", submission.directory.string()));
    }
    submission.environment = std::move(*environment);
    invocation = site_.scheduler().prepare(submission);
    // After a long stop, the job may have been given up for lost, and its key used again.
    if (site_.now() > group.record.deadline) throw Error("its reservation ran out");
    site_.spool().change([&] { os::make_folders(submission.folder); });
  } catch (const Error& error) {
    const bool is_temporary = error.status() == Exit::failure || error.status() == Exit::unreachable;
    return {.status = is_temporary ? SendStatus::not_sent : SendStatus::refused, .message = error.what()};
  }
  const FileModeMask mask(first.spec.file_mode_mask);
  return site_.scheduler().submit(submission, invocation);
}

void Sender::confirm(SubmitGroup& group, const SubmitAnswer& answer) {
  Ledger& ledger = site_.ledger();
  const Instant now = site_.now();
  const bool accepted = answer.status == SendStatus::accepted;
  const bool is_temporary = answer.status == SendStatus::not_sent || answer.temporary;
  const auto record_answer = [&](Job& job, const JobSpec& spec) {
    if (accepted) {
      change_state(job, {Trigger::accepted, State::pending});
      job.job_id = site_.scheduler().job_id(answer.base_id, job.task_index);
    } else if (answer.status == SendStatus::unknown) {
      job.reason = {Reason::Kind::unanswered};
    } else {
      give_back(job, spec.defer && is_temporary, Reason::quoting(answer.message), now);
    }
    if (!save_job(ledger, job)) return false;
    // Nobody is watching a pass, so its refusals need telling.
    if (options_.in_pass) report_end(ledger, job, now);
    return true;
  };
  ledger.transact([&] {
    if (find_submission(ledger, group.record.id).value().base_id.empty()) {
      group.record.status = answer.status;
      group.record.base_id = answer.base_id;
      group.record.message = answer.message;
      save_submission(ledger, group.record);
    }
    for (const SubmitGroup::Member& member : group.members) {
      OutgoingJob& outgoing = *member.outgoing;
      Job& job = outgoing.job;
      if (!record_answer(job, outgoing.spec)) {
        job = find_job(ledger, job.id).value();
        if (job.submission == group.record.id && job.job_id.empty()) record_answer(job, outgoing.spec);
      }
      // A pass may have found the job while the call hung.
      outgoing.sent =
          answer.status == SendStatus::unknown && !job.job_id.empty() ? SendStatus::accepted : answer.status;
      if (job.state == State::deferred) outgoing.decision = Decision::deferred;
      if (!accepted) outgoing.reasons = {answer.message};
    }
  });
  if (accepted && !trim(answer.message).empty()) site_.note(std::string(trim(answer.message)));
  if (!accepted && answer.status != SendStatus::unknown)
    site_.spool().change([&] { os::remove_tree(site_.spool().root() / group.record.token); });
}

}  // namespace rq
