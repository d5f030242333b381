#include "rq/jobs/dispatch/send.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <iterator>
#include <set>

#include <fmt/format.h>

#include "rq/agent/command.hpp"
#include "rq/jobs/dispatch/regroup.hpp"
#include "rq/jobs/endings.hpp"
#include "rq/jobs/sync.hpp"
#include "rq/jobs/waiting/sent_list.hpp"
#include "rq/jobs/waiting/turns.hpp"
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

bool needs_agent_copy(const Site& site, const SubmitGroup& group) {
  const auto is_warned = [](const SubmitGroup::Member& member) {
    return member.outgoing->agent.warning_signal.has_value();
  };
  return std::ranges::any_of(group.members, is_warned) && !site.scheduler().traits().sandbox.empty();
}

Strings cap_key(const SubmitGroup& group) {
  const Job& job = group.members.front().outgoing->job;
  return {job.partition, job.account, job.qos};
}

}  // namespace

void Sender::warm_up(const std::vector<SubmitGroup>& groups) {
  if (options_.bundle == nullptr || groups.size() != 1) return;
  const SubmitGroup& group = groups.front();
  if (group.members.size() != 1 || group.record.status != SendStatus::sending) return;
  try {
    Submission submission = submission_for(site_, group);
    submission.environment = os::Environment::current();
    const FileModeMask mask(group.members.front().outgoing->spec.file_mode_mask);
    site_.scheduler().warm_up(submission);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the call meets the same fault, and reports it
  }
}

void Sender::send_all(std::vector<SubmitGroup> groups) {
  waiting_.assign(std::move_iterator(groups.begin()), std::move_iterator(groups.end()));
  while (!waiting_.empty()) {
    SubmitGroup next = std::move(waiting_.front());
    waiting_.pop_front();
    current_.clear();
    for (const SubmitGroup::Member& member : next.members) current_.push_back(member.outgoing);
    may_have_current_ = false;
    try {
      send(std::move(next));
    } catch (const Error& error) {
      if (options_.in_pass) throw;
      return abandon(error);
    }
  }
}

// The ledger has them all as reserved, and the next pass finds or frees them.
void Sender::abandon(const Error& error) {
  stopped_by_ = {{.status = SendStatus::not_sent, .message = error.what()}};
  const auto tell = [&](OutgoingJob& outgoing, bool may_exist) {
    if (outgoing.was(SendStatus::accepted)) return;
    outgoing.reasons = {error.what()};
    outgoing.sent = may_exist ? SendStatus::unknown : SendStatus::not_sent;
    outgoing.decision = !may_exist && outgoing.spec.defer ? Decision::deferred : Decision::send;
  };
  for (OutgoingJob* const outgoing : current_) tell(*outgoing, may_have_current_);
  for (const SubmitGroup& group : std::exchange(waiting_, {})) {
    for (const SubmitGroup::Member& member : group.members) tell(*member.outgoing, false);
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

  Outcome answer = call_scheduler(group);
  if (answer.status == SendStatus::refused && !answer.is_own_fault && fall_back(group, answer))
    answer = call_scheduler(group);
  may_have_current_ = answer.status == SendStatus::accepted || answer.status == SendStatus::unknown;
  if (answer.temporary && may_go_in_parts(group)) {
    // A queue that is closed would refuse one job as well.
    const Cap& learned = caps_[cap_key(group)] = {answer.is_cap ? size : 1, answer};
    return learned.too_many > 1 ? split(std::move(group), SendStatus::refused, size / 2)
                                : hold_behind_cap(std::move(group), learned);
  }
  if (cap != nullptr && answer.status == SendStatus::accepted) cap->too_many -= size;
  note_silence(answer);
  try {
    confirm(group, answer);
  } catch (const Error& error) {
    if (answer.status != SendStatus::accepted) throw;
    for (OutgoingJob* const outgoing : current_) outgoing->sent = SendStatus::unknown;
    throw Error(fmt::format("{}\nThe scheduler has taken job {} as {}; the next rq-watch will record that",
                            error.what(), group.members.front().outgoing->job.id, answer.base_id));
  }
  if (options_.on_sent) options_.on_sent(size);
  heed_late_wishes(group);
}

// A site may refuse a list of partitions, or a queue, for reasons that no snapshot shows. A refusal is
// certain, so the jobs can go where they would have gone without one. False if they went there anyway.
bool Sender::fall_back(SubmitGroup& group, const Outcome& refusal) {
  const OutgoingJob& first = *group.members.front().outgoing;
  const Queue* const queue = first.fallback;
  bool may_go = false;
  if (queue == nullptr) return false;
  const std::string refused = first.job.partition;
  site_.ledger().transact([&] {
    may_go = !has_changed(site_.ledger(), group);
    if (!may_go) return;
    for (const SubmitGroup::Member& member : group.members) {
      OutgoingJob& outgoing = *member.outgoing;
      outgoing.job.queue = queue->name;
      outgoing.job.partition = queue->partition;
      outgoing.fallback = nullptr;
      outgoing.reasons = {fmt::format("sent to queue {} after all, since the scheduler refused {}: {}",
                                      queue->name, refused, one_line(refusal.message))};
      save_job(site_.ledger(), outgoing.job);
    }
    group.record.deadline = site_.now() + site_.profile().site.command_timeout + 1s;
    save_submission(site_.ledger(), group.record);
  });
  if (may_go) site_.spool().change([&] { os::remove_tree(site_.spool().root() / group.record.token); });
  return may_go;
}

// In a pass the scheduler has just answered, so a call that cannot be made may be the fault of one job's
// environment. Others get their chance, but a few such calls mean that the scheduler is gone.
void Sender::note_silence(const Outcome& answer) {
  constexpr Count most_calls_not_made = 3;
  const bool not_made = answer.status == SendStatus::not_sent && !answer.is_own_fault;
  if (answer.status == SendStatus::unknown ||
      (not_made && (!options_.in_pass || ++calls_not_made_ >= most_calls_not_made)))
    stopped_by_ = {{.status = SendStatus::not_sent, .message = "not tried, after: " + answer.message}};
}

// Whoever cancelled, held or released a job during the call could not find it in the scheduler yet.
void Sender::heed_late_wishes(const SubmitGroup& group) {
  std::vector<Job> changed;
  for (const SubmitGroup::Member& member : group.members) {
    const Job& job = member.outgoing->job;
    if ((job.cancel_requested && !is_final(job.state)) || (job.wants_hold && is_waiting(job.state)))
      changed.push_back(job);
  }
  try {
    if (!changed.empty()) look_up_jobs(site_, std::move(changed));
  } catch (const UnreachableError& error) {
    site_.note(fmt::format("{}; the next rq-watch sees to the jobs that were cancelled or held meanwhile",
                           error.what()));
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

Sender::Outcome Sender::call_scheduler(const SubmitGroup& group) {
  const OutgoingJob& first = *group.members.front().outgoing;
  const Bundle* const bundle = options_.bundle;
  Submission submission;
  Invocation invocation;
  Shared at_fault = Shared::folder;
  try {
    if (!os::can_enter(first.spec.directory)) {
      throw InputError(
          fmt::format("its working directory {} {}", first.spec.directory,
                      errno == ENOENT ? "does not exist" : "cannot be entered: " + os::last_error()));
    }
    at_fault = Shared::environment;
    os::Environment environment = bundle == nullptr && !first.job.bundle.empty()
                                      ? saved_environment(site_, first.job)
                                      : os::Environment::current();
    at_fault = Shared::shape;
    submission = submission_for(site_, group);
    submission.environment = std::move(environment);
    invocation = site_.scheduler().prepare(submission);
    const auto runs_script = [](const SubmitGroup::Member& member) {
      return !member.outgoing->spec.interpreter.empty();
    };
    const std::string script = std::ranges::none_of(group.members, runs_script) ? ""
                               : bundle != nullptr && bundle->script()          ? *bundle->script()
                                                                       : saved_script(site_, first.job);
    // After a long stop, the job may have been given up for lost, and its key used again.
    if (site_.now() > group.record.deadline) throw Error("this command took too long to send it");
    site_.spool().change([&] {
      os::make_folders(submission.folder);
      // Nothing reads the folder yet, so the script is written in place, with no rename.
      if (!script.empty()) os::append_to_file(script_copy(submission), script);
      if (needs_agent_copy(site_, group)) copy_agent(agent_copy(submission));
    });
  } catch (const Error& error) {
    const bool is_temporary = error.status() == Exit::failure || error.status() == Exit::unreachable;
    return {{.status = is_temporary ? SendStatus::not_sent : SendStatus::refused, .message = error.what()},
            at_fault,
            true};
  }
  for (const std::string& note : invocation.notes) site_.note(note);
  if (options_.before_call) options_.before_call(first);
  const FileModeMask mask(first.spec.file_mode_mask);
  const SubmitAnswer answer = site_.scheduler().submit(submission, invocation);
  return {answer, answer.temporary ? Shared::terms : Shared::shape};
}

// A final refusal rejects a new job at once, but a job that has waited goes back to wait.
bool Sender::may_wait(const Outcome& answer, const OutgoingJob& outgoing) const {
  return outgoing.spec.defer &&
         (outgoing.has_waited || answer.status != SendStatus::refused || answer.temporary);
}

Reason Sender::reason_for(const Outcome& answer, const OutgoingJob& outgoing) const {
  using enum Reason::Kind;
  return {!may_wait(answer, outgoing) ? quoted : answer.is_cap ? site_cap : blocked, answer.message};
}

// False if the job's row has changed since it was read.
bool Sender::record_answer(OutgoingJob& outgoing, const Outcome& answer,
                           std::optional<Fingerprint> likeness) {
  Ledger& ledger = site_.ledger();
  Job& job = outgoing.job;
  if (answer.status == SendStatus::accepted) {
    const bool is_as_reserved =
        job.state == State::submitting && job.reason == Reason{} && !outgoing.goes_held;
    // While the call hung, a pass may have learned from the job's own record how it ended.
    if (is_transition(Trigger::accepted, job.state, State::pending))
      change_state(job, {Trigger::accepted, outgoing.goes_held ? State::held : State::pending});
    if (outgoing.goes_held && job.wants_hold == true) job.wants_hold.reset();
    job.job_id = site_.scheduler().job_id(answer.base_id, job.task_index);
    return is_as_reserved ? save_acceptance(ledger, job) : save_job(ledger, job);
  }
  if (answer.status == SendStatus::unknown) {
    job.reason = {Reason::Kind::unanswered};
  } else {
    give_back(job, may_wait(answer, outgoing), reason_for(answer, outgoing), site_.now());
    job.line = likeness ? line_for(*likeness, job.queue) : outgoing.line;
  }
  if (!save_job(ledger, job)) return false;
  // Nobody is watching a pass, so a refusal there raises an event.
  if (options_.in_pass) report_end(ledger, job, site_.now());
  return true;
}

void Sender::confirm(SubmitGroup& group, const Outcome& answer) {
  Ledger& ledger = site_.ledger();
  const Profile& profile = site_.profile();
  const OutgoingJob& first = *group.members.front().outgoing;
  const bool accepted = answer.status == SendStatus::accepted;
  const bool was_tried = !stopped_by_ || &answer != &*stopped_by_;
  std::set<std::string> unused_environments;
  ledger.transact([&] {
    // A pass may have found the submission meanwhile, or have given it up and sent its jobs again.
    const SubmissionRecord stored = find_submission(ledger, group.record.id).value();
    if (stored.base_id.empty() && stored.status != SendStatus::not_sent) {
      group.record.status = answer.status;
      group.record.base_id = answer.base_id;
      group.record.message = answer.message;
      save_submission(ledger, group.record);
    }
    std::optional<Fingerprint> likeness;
    if (accepted) {
      options_.obstacles->note_accepted(first, profile);
    } else if (was_tried && may_wait(answer, first) && (options_.in_pass || answer.temporary)) {
      likeness = options_.obstacles->raise(answer.shared, first, profile, reason_for(answer, first));
    }
    for (const SubmitGroup::Member& member : group.members) {
      OutgoingJob& outgoing = *member.outgoing;
      Job& job = outgoing.job;
      if (!record_answer(outgoing, answer, likeness)) {
        job = existing_job(ledger, job.id);
        if (job.submission == group.record.id && job.job_id.empty())
          record_answer(outgoing, answer, likeness);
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
      if (is_final(job.state)) unused_environments.insert(job.environment);
    }
    // Only a job that a backup may hold as deferred needs this, so a usual submission writes no such file.
    if (accepted && !group.record.base_id.empty() && first.spec.defer &&
        (first.has_waited || !group.goes_at_once))
      add_to_sent_list(site_, group.record);
  });
  if (accepted && !trim(answer.message).empty()) site_.note(std::string(trim(answer.message)));
  if (!accepted && answer.status != SendStatus::unknown)
    site_.spool().change([&] { os::remove_tree(site_.spool().root() / group.record.token); });
  forget_environments(site_, unused_environments);
}

}  // namespace rq
