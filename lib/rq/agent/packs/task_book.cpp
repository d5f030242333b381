#include "rq/agent/packs/task_book.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "rq/agent/measurements.hpp"
#include "rq/jobs/endings.hpp"
#include "rq/jobs/hold.hpp"
#include "rq/jobs/retry.hpp"
#include "rq/ledger/jobs.hpp"
#include "rq/model/lifecycle.hpp"

namespace rq {
namespace {

State state_after(const AgentRecord& end) {
  switch (end.end) {
    case TaskEnd::exited: return end.status == 0 ? State::completed : State::failed;
    case TaskEnd::out_of_memory: return State::out_of_memory;
    case TaskEnd::timeout: return State::timeout;
    case TaskEnd::cancelled: return State::cancelled;
    case TaskEnd::interrupted:
    case TaskEnd::cut_short: break;
  }
  return State::pending;
}

}  // namespace

TaskBook::Task* TaskBook::find(JobId id, Ticket ticket) {
  auto found = tasks_.find(id);
  if (found == tasks_.end()) {
    std::optional<Job> job = find_job(ledger_, id);
    if (!job) return nullptr;
    job->encoded_spec.clear();
    const auto attempts = job->attempts > 0 ? attempts_of(ledger_, id) : std::vector<Attempt>{};
    found = tasks_.emplace(id, Task{*job, attempts, *job, attempts}).first;
  }
  const Job& job = found->second.job;
  return job.pack == pack_.job && job.task_index == ticket && !job.settled ? &found->second : nullptr;
}

void TaskBook::take(const AgentRecord& record) {
  using enum AgentRecord::Kind;
  if (record.kind == opened) {
    // The scheduler has started the pack again, and the last agent was killed without a word.
    if (pack_.is_attended) interrupt_all(pack_.alive.value_or(record.time()));
    pack_.node = record.text;
  }
  if (record.kind == opened || record.kind == closed) pack_.is_attended = record.kind == opened;
  pack_.alive = std::max(pack_.alive.value_or(distant_past), record.time());
  Task* const task = record.job != 0 ? find(record.job, record.ticket) : nullptr;
  if (task == nullptr) return;
  const bool runs = task->job.state == State::running;
  if (record.kind == started && !runs) begin(*task, record);
  if (record.kind == sampled && runs) check_gpu_use(site_, task->job, record);
  if (record.kind == ended && runs) end(*task, record);
  if (record.kind == dropped) give_back(*task);
}

void TaskBook::begin(Task& task, const AgentRecord& record) {
  if (!pack_.lent_since) {
    pack_.lent_since = record.time();
    pack_.queue = allocation_.queue;
    pack_.slot_charge =
        allocation_.footprint.charge * static_cast<double>(pack_.slot_cores) /
        static_cast<double>(std::max(allocation_.footprint.cores, pack_.slots * pack_.slot_cores));
  }
  Job& job = task.job;
  const Grant grant = job.grant.value_or(Grant{});
  task.attempts.push_back({.run = {.started = record.time(),
                                   .cores = pack_.slot_cores,
                                   .gpus = pack_.slot_gpus,
                                   .nodes = 1,
                                   .mem = grant.mem,
                                   .node = pack_.node,
                                   .measured_node = pack_.node},
                           .seen = record.time(),
                           .queue = pack_.queue,
                           .time_limit = grant.time,
                           .hourly_charge = pack_.slot_charge,
                           .task_index = record.ticket,
                           .output = record.output,
                           .error = record.error});
  change_state(job, {Trigger::observed, State::running});
  job.queue = pack_.queue;
  job.partition = allocation_.partition;
  job.account = allocation_.account;
  job.qos = allocation_.qos;
  job.started = record.time();
  job.attempts = std::ssize(task.attempts);
}

// Both ends are cut to whole seconds, as the scheduler's are, so a slot's tasks never add up to more than the
// pack.
void TaskBook::close_attempt(Task& task, Instant time, State state) {
  Attempt& attempt = task.attempts.back();
  Run& run = attempt.run;
  run.ended = attempt.seen = std::max(time, run.started);
  run.elapsed = *run.ended - run.started;
  run.state = state;
  pack_.lent += run.elapsed;
  ++pack_.runs;
}

void TaskBook::end(Task& task, const AgentRecord& record) {
  const State state = state_after(record);
  record.end == TaskEnd::interrupted ? interrupt(task, record.time())
                                     : close_attempt(task, record.time(), state);
  Attempt& attempt = task.attempts.back();
  Run& run = attempt.run;
  if (record.status) run.exit_code = static_cast<int>(std::min<Count>(*record.status, 255));
  run.cpu = record.reading.cpu;
  run.peak_mem = record.reading.peak_mem;
  run.gpu_time = record.reading.gpu_time;
  run.peak_gpu_mem = record.reading.peak_gpu_mem;
  if (record.end == TaskEnd::cut_short) {
    run.interrupted = true;
    give_back(task);
  }
  // Without a limit of its own, a task has that of its pack.
  if (state == State::timeout && !attempt.time_limit) attempt.time_limit = allocation_.footprint.time;
  if (is_final(state)) finish(task, state, Reason::quoting(record.text));
}

// It stays in the pack, which the scheduler may start again.
void TaskBook::interrupt(Task& task, Instant time) {
  close_attempt(task, time, State::pending);
  task.attempts.back().run.interrupted = true;
  change_state(task.job, {Trigger::observed, State::pending, {Reason::Kind::in_pack}});
}

void TaskBook::interrupt_all(Instant time) {
  for (const Job& job : unfinished_tasks(ledger_, allocation_, TaskChoice::running))
    find(job.id, job.task_index.value_or(0));
  for (auto& [id, task] : tasks_) {
    if (task.job.pack == pack_.job && task.job.state == State::running) interrupt(task, time);
  }
}

void TaskBook::finish(Task& task, State state, Reason reason) {
  Run& run = task.attempts.back().run;
  run.state = state;
  change_state(task.job, {Trigger::observed, state, std::move(reason), run.ended.value()});
  task.job.exit_code = run.exit_code;
  task.job.settled = true;
  plan_retry(site_, advisor_, task.job, task.attempts);
}

void TaskBook::give_back(Task& task) {
  Job& job = task.job;
  if (job.cancel_requested) return change_state(job, {Trigger::unpacked, State::cancelled, {}, site_.now()});
  change_state(job, {Trigger::unpacked, State::deferred, {Reason::Kind::awaits_pack}});
  job.line = pack_.line;
  if (job.wants_hold) wish_hold(job, *job.wants_hold);
}

void TaskBook::give_back(JobId id, Ticket ticket) {
  if (Task* const task = find(id, ticket); task != nullptr && task->job.state != State::running)
    give_back(*task);
}

bool TaskBook::owes_answer(JobId id, Ticket ticket) {
  const Task* const task = find(id, ticket);
  return task != nullptr && (task->job.cancel_requested || task->job.state != State::running);
}

bool TaskBook::empty_pack() {
  const std::vector<Attempt> own = attempts_of(ledger_, pack_.job);
  const Instant heard = pack_.alive.value_or(site_.now());
  interrupt_all(own.empty() ? heard : std::max(own.back().run.ended.value_or(heard), heard));
  bool gave_back = false;
  for (const Job& job : unfinished_tasks(ledger_, allocation_, TaskChoice::all)) {
    Task* const task = find(job.id, job.task_index.value_or(0));
    if (task == nullptr) continue;
    const Attempt* const last = task->attempts.empty() ? nullptr : &task->attempts.back();
    const bool has_begun = last != nullptr && last->run.state == State::pending && last->run.interrupted &&
                           last->task_index == job.task_index &&
                           last->run.started >= pack_.lent_since.value_or(distant_future);
    if (has_begun) {
      finish(
          *task, job.cancel_requested ? State::cancelled : State::failed,
          Reason::quoting(fmt::format("its pack, job {}, ended: {}", pack_.job, name_of(allocation_.state))));
    } else {
      gave_back = gave_back || !job.cancel_requested;
      give_back(*task);
    }
  }
  return gave_back;
}

std::set<std::string> TaskBook::save() {
  std::set<std::string> environments;
  for (auto& [id, task] : tasks_) {
    if (task.job == task.stored && task.attempts == task.stored_attempts) continue;
    save_job(ledger_, task.job);
    if (task.attempts != task.stored_attempts)
      task.stored_attempts.empty() ? insert_attempts(ledger_, id, task.attempts)
                                   : save_attempts(ledger_, id, task.attempts);
    if (!is_final(task.job.state)) continue;
    environments.insert(task.job.environment);
    report_end(ledger_, task.job, site_.now());
  }
  tasks_.clear();
  return environments;
}

// One loan is for the runs that have ended. Another grows with the clock, as the attempts of running tasks
// do.
void TaskBook::save_loans() {
  if (!pack_.lent_since) return;
  const auto loan = [&](Count slots, Run run, Instant seen) {
    run.cores = -slots * pack_.slot_cores;
    run.gpus = -slots * pack_.slot_gpus;
    return Attempt{std::move(run), seen, pack_.queue, {}, -static_cast<double>(slots) * pack_.slot_charge};
  };
  const Instant heard = pack_.alive.value_or(*pack_.lent_since);
  std::vector<Attempt> loans{loan(
      1, {.started = *pack_.lent_since, .ended = heard, .elapsed = pack_.lent, .state = State::completed},
      heard)};
  const std::vector<Job> running = unfinished_tasks(ledger_, allocation_, TaskChoice::running);
  Count seconds = 0;
  for (const Job& task : running) seconds += (heard - task.started.value_or(heard)).count();
  if (!running.empty()) {
    const Seconds mean{ceil_div(seconds, std::ssize(running))};
    loans.push_back(loan(std::ssize(running), {.started = heard - mean, .elapsed = mean}, heard));
  }
  rq::save_loans(ledger_, allocation_, loans);
}

}  // namespace rq
