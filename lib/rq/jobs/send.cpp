#include "rq/jobs/send.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <iterator>

#include <fmt/format.h>

#include "rq/jobs/endings.hpp"
#include "rq/jobs/regroup.hpp"
#include "rq/jobs/sync.hpp"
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

Strings cap_key(const SubmitGroup& group) {
  const Job& job = group.members.front().outgoing->job;
  return {job.partition, job.account, job.qos};
}

}  // namespace

void Sender::send_all(std::vector<SubmitGroup> groups) {
  waiting_.assign(std::move_iterator(groups.begin()), std::move_iterator(groups.end()));
  while (!waiting_.empty()) {
    SubmitGroup next = std::move(waiting_.front());
    waiting_.pop_front();
    send(std::move(next));
  }
}

// Null if no refusal has shown one. Jobs that cannot wait are taken or refused whole, as by the scheduler's
// own command.
Sender::Cap* Sender::cap_for(const SubmitGroup& group) {
  const auto found = caps_.find(cap_key(group));
  return found != caps_.end() && may_go_in_parts(group) ? &found->second : nullptr;
}

bool Sender::may_go_in_parts(const SubmitGroup& group) const {
  return options_.in_pass || group.members.front().outgoing->spec.defer;
}

// No call is made for them, and one commit gives them all back.
void Sender::hold_behind_cap(SubmitGroup group, const Cap& cap) {
  site_.ledger().transact([&] {
    confirm(group, cap.refusal);
    for (SubmitGroup& later : waiting_) {
      if (cap_for(later) != &cap) continue;
      confirm(later, cap.refusal);
      later.members.clear();
    }
  });
  std::erase_if(waiting_, [](const SubmitGroup& later) { return later.members.empty(); });
}

void Sender::split(SubmitGroup group, SendStatus status, Count most) {
  const Path folder = site_.spool().root() / group.record.token;
  group.record.status = status;
  std::vector<SubmitGroup> parts;
  site_.ledger().transact([&] { parts = regroup(site_, std::move(group), most, options_.bundle); });
  waiting_.insert(waiting_.begin(), std::move_iterator(parts.begin()), std::move_iterator(parts.end()));
  site_.spool().change([&] { os::remove_tree(folder); });
}

void Sender::send(SubmitGroup group) {
  if (stopped_by_) return confirm(group, *stopped_by_);
  const Count size = std::ssize(group.members);
  Cap* const cap = cap_for(group);
  if (cap != nullptr && cap->too_many <= 1) return hold_behind_cap(std::move(group), *cap);
  // Halving finds the room that is left in a few calls.
  if (cap != nullptr && size >= cap->too_many)
    return split(std::move(group), SendStatus::not_sent, cap->too_many / 2);
  if (group.record.status != SendStatus::sending && !mark_sending(group))
    return split(std::move(group), SendStatus::not_sent, size);

  const SubmitAnswer answer = call_scheduler(group);
  if (answer.temporary && may_go_in_parts(group)) {
    const Cap& learned = caps_[cap_key(group)] = {size, answer};
    return size > 1 ? split(std::move(group), SendStatus::refused, size / 2)
                    : hold_behind_cap(std::move(group), learned);
  }
  if (cap != nullptr && answer.status == SendStatus::accepted) cap->too_many -= size;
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
  if (options_.on_sent) options_.on_sent(size);
  cancel_latecomers(group);
}

// Whoever cancelled a job during the call could not find it in the scheduler yet.
void Sender::cancel_latecomers(const SubmitGroup& group) {
  std::vector<Job> cancelled;
  for (const SubmitGroup::Member& member : group.members) {
    const Job& job = member.outgoing->job;
    if (job.cancel_requested && !is_final(job.state)) cancelled.push_back(job);
  }
  try {
    if (!cancelled.empty()) look_up_jobs(site_, std::move(cancelled));
  } catch (const UnreachableError& error) {
    site_.note(
        fmt::format("{}; the next rq-watch cancels the jobs that were cancelled meanwhile", error.what()));
  }
}

// False if the group cannot go as it was reserved.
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
    still_ours = find_submission(ledger, record.id).value().status == SendStatus::reserved &&
                 !has_changed(ledger, group);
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
  for (const std::string& note : invocation.notes) site_.note(note);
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
      // While the call hung, a pass may have learned from the job's own record how it ended.
      if (is_transition(Trigger::accepted, job.state, State::pending))
        change_state(job, {Trigger::accepted, State::pending});
      job.job_id = site_.scheduler().job_id(answer.base_id, job.task_index);
    } else if (answer.status == SendStatus::unknown) {
      job.reason = {Reason::Kind::unanswered};
    } else {
      give_back(
          job, spec.defer && is_temporary,
          {answer.temporary && spec.defer ? Reason::Kind::site_cap : Reason::Kind::quoted, answer.message},
          now);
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
      if (accepted || (answer.status == SendStatus::unknown && !job.job_id.empty())) {
        // A pass may have found the job while the call hung.
        outgoing.sent = SendStatus::accepted;
      } else if (answer.status == SendStatus::unknown) {
        outgoing.sent = SendStatus::unknown;
        outgoing.reasons = {answer.message};
      } else {
        outgoing.note_unsent(answer.message, answer.status);
      }
    }
  });
  if (accepted && !trim(answer.message).empty()) site_.note(std::string(trim(answer.message)));
  if (!accepted && answer.status != SendStatus::unknown)
    site_.spool().change([&] { os::remove_tree(site_.spool().root() / group.record.token); });
}

}  // namespace rq
