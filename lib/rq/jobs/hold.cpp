#include "rq/jobs/hold.hpp"

#include <set>

#include "rq/jobs/sync.hpp"
#include "rq/ledger/history.hpp"
#include "rq/ledger/jobs.hpp"

namespace rq {
namespace {

bool is_on_hold(const Job& job) { return job.wants_hold.value_or(job.state == State::held); }

// `was_so`: the job was already as asked. `was_told`: it still waited when the scheduler was called.
HoldOutcome::Kind judge_hold(const Job& job, bool held, bool was_so, bool was_told, bool has_complaint) {
  using enum HoldOutcome::Kind;
  // Holding all its tasks has emptied it.
  if (job.is_pack() && job.cancel_requested) return left_alone;
  if (job.state == State::running || is_final(job.state))
    return !held && was_told && !was_so ? changed : left_alone;
  // It was running when it was asked about, and has been retried or interrupted since.
  if ((job.state == State::deferred || job.pack) && held && job.wants_hold != true) return left_alone;
  if (job.state != State::deferred) {
    if (job.wants_hold) return noted;
    // A held job that also waits for something else may be listed with that reason.
    if (held ? job.state != State::held && has_complaint : job.state == State::held) return refused;
  }
  return was_so ? unchanged : changed;
}

// A task that began has lost the wish. If it turns out to have been interrupted, it can be held after all.
void hold_interrupted_tasks(Ledger& ledger, const std::vector<JobId>& tasks) {
  if (tasks.empty()) return;
  ledger.transact([&] {
    for (Job& task : live_jobs(ledger, {.ids = tasks})) {
      if (task.state == State::running || task.wants_hold) continue;
      wish_hold(task, true);
      save_job(ledger, task);
    }
  });
}

}  // namespace

void wish_hold(Job& job, bool held) {
  job.wants_hold = held;
  // A task is held by taking it out of its pack.
  if (job.pack && (!held || job.state == State::running)) job.wants_hold.reset();
  if (job.state != State::deferred) return;
  if (!held) job.wants_hold.reset();
  // One that waits for its parents or its input stays in that line, and meets the hold when it leaves it.
  using enum Reason::Kind;
  const Reason::Kind waiting = job.reason.kind;
  if (held ? waiting == awaits_parents || waiting == awaits_input || job.line == unmeasured_line
           : waiting != on_hold)
    return;
  job.reason = held ? Reason{on_hold} : Reason{};
  job.line = unsorted_line;
}

std::vector<HoldOutcome> set_hold(const Site& site, const std::vector<JobId>& ids, bool held) {
  if (ids.empty()) return {};
  Ledger& ledger = site.ledger();
  const Selector selector{.ids = ids};
  std::set<JobId> as_asked;
  std::vector<JobId> packed;
  ledger.transact([&] {
    for (Job& job : live_jobs(ledger, selector)) {
      if (is_on_hold(job) == held) as_asked.insert(job.id);
      if (job.pack) packed.push_back(job.id);
      wish_hold(job, held);
      // From here on the hold is the user's, which a workflow that comes back to life must not lift.
      ledger.run("UPDATE intercepted_job SET parked = 0 WHERE job = ? AND parked", job.id);
      save_job(ledger, job);
    }
  });
  // The first look-up checks that the ids are still ours and tells the scheduler; the second reads the
  // result.
  const std::string complaint = look_up_jobs(site, live_jobs(ledger, selector)).complaint;
  if (held) hold_interrupted_tasks(ledger, packed);
  std::vector<Job> unfinished = live_jobs(ledger, selector);
  std::set<JobId> told;
  for (const Job& job : unfinished) {
    if (!is_waiting(job.state)) continue;
    told.insert(job.id);
    // The ledger had not heard of a hold that the job was submitted with, or that was made outside rq.
    if ((job.state == State::held) != held) as_asked.erase(job.id);
  }
  look_up_jobs(site, std::move(unfinished));
  std::vector<HoldOutcome> outcomes;
  ledger.transact([&] {
    for (Job& job : selected_jobs(ledger, selector)) {
      const HoldOutcome::Kind kind =
          judge_hold(job, held, as_asked.contains(job.id), told.contains(job.id), !complaint.empty());
      if (kind == HoldOutcome::Kind::changed)
        add_change(ledger, job.id, site.now(), held ? "held" : "released");
      outcomes.push_back({kind, std::move(job), kind == HoldOutcome::Kind::refused ? complaint : ""});
    }
  });
  return outcomes;
}

}  // namespace rq
