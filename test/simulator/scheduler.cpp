#include "simulator/scheduler.hpp"

#include <algorithm>
#include <stdexcept>

#include <fmt/format.h>

#include "simulator/agent.hpp"

namespace rq::simulator {
namespace {

constexpr Seconds time_to_fill_memory = 20s;

struct Fate {
  Seconds after{};
  State state = State::completed;
};

Fate fate_of(const Task& task) {
  const Behaviour& behaviour = task.behaviour;
  if (task.grant.mem && behaviour.mem > *task.grant.mem) return {time_to_fill_memory, State::out_of_memory};
  if (task.grant.time && behaviour.duration > *task.grant.time) return {*task.grant.time, State::timeout};
  return {behaviour.duration, behaviour.exit_code == 0 ? State::completed : State::failed};
}

bool is_running(const Task& task) { return task.record.state == State::running; }

Instant end_of(const Task& task) {
  if (task.agent) return task.agent->next_event();
  return task.record.runs.back().started + fate_of(task).after;
}

void give_size(Task& task, const Grant& grant, const std::string& partition) {
  task.grant = grant;
  task.record.partition = partition;
  task.record.held = {
      .nodes = grant.nodes, .cores = grant.cores, .mem = grant.mem, .gpus = grant.gpus, .time = grant.time};
}

}  // namespace

Count Task::core_seconds() const {
  Count total = 0;
  for (const Run& run : record.runs) total += run.elapsed.count() * run.cores.value();
  return total;
}

void SimulatedScheduler::step() {
  if (!processes_.take_step()) throw Killed();
}

void SimulatedScheduler::begin_call() {
  step();
  ++calls;
  hooks.on_call();
}

void SimulatedScheduler::begin_query() {
  begin_call();
  if (conditions.down) throw UnreachableError("the controller does not answer");
}

std::string SimulatedScheduler::next_id() {
  const auto in_use = [&](const Task& task) {
    return task.is_live() && task.record.base_id == std::to_string(last_id_);
  };
  ++last_id_;
  while (std::ranges::any_of(tasks, in_use)) ++last_id_;
  return std::to_string(last_id_);
}

std::string SimulatedScheduler::job_id(std::string_view base_id, std::optional<Count> index) const {
  return index ? fmt::format("{}_{}", base_id, *index) : std::string(base_id);
}

std::vector<Task> SimulatedScheduler::tasks_of(const Submission& submission) const {
  std::vector<Task> arrivals;
  const auto add = [&](std::optional<Count> index) {
    Task& task = arrivals.emplace_back(Task{.record = {.token = submission.token,
                                                       .index = index,
                                                       .name = submission.name,
                                                       .account = submission.account}});
    give_size(task, submission.grant, submission.partition);
    task.record.held.gpus = submission.sent.size.gpus;
    task.directives = submission.directives;
    if (has(task.directives, "hold")) task.record.state = State::held;
    if (submission.array) task.throttle = submission.array->throttle;
    hooks.identify(task);
  };
  if (!submission.array) add(std::nullopt);
  for (const Count index : submission.array.value_or(Array{}).indices) add(index);
  return arrivals;
}

SubmitAnswer SimulatedScheduler::submit(const Submission& submission, const Invocation& /*invocation*/) {
  begin_call();
  if (submission.array && conditions.traits.single_range_arrays &&
      index_ranges(submission.array->indices).size() > 1)
    throw std::logic_error("an array is not one range of indices");
  std::vector<Task> arrivals = tasks_of(submission);
  hooks.on_the_way(arrivals);
  SubmitAnswer answer = decide(std::move(arrivals));
  if (answer.status == SendStatus::refused) ++refusals;
  step();
  return answer;
}

SubmitAnswer SimulatedScheduler::decide(std::vector<Task> arrivals) {
  if (conditions.down) return {.status = SendStatus::not_sent, .message = "the controller does not answer"};
  SubmitFault fault = SubmitFault::none;
  if (!conditions.submit_faults.empty()) {
    fault = conditions.submit_faults.front();
    conditions.submit_faults.pop_front();
  }
  if (fault == SubmitFault::request_lost) return {.message = "timed out"};
  if (fault == SubmitFault::refused ||
      (conditions.refuses_lists && arrivals.front().partitions().size() > 1)) {
    for (const Task& task : arrivals) hooks.on_refused(task);
    return {.status = SendStatus::refused, .message = "invalid account"};
  }
  if (conditions.closed.contains(arrivals.front().record.partition))
    return {.status = SendStatus::refused, .message = "the queue is closed", .temporary = true};
  if (conditions.full)
    return {.status = SendStatus::refused, .message = "the queue is full", .temporary = true};
  if (conditions.submit_cap &&
      std::ranges::count_if(tasks, &Task::is_live) + std::ssize(arrivals) > *conditions.submit_cap)
    return {.status = SendStatus::refused, .message = "too many jobs", .temporary = true, .is_cap = true};

  const std::string base_id = next_id();
  for (Task& task : arrivals) {
    Observation& record = task.record;
    record.base_id = base_id;
    record.job_id = job_id(base_id, record.index);
    record.submitted = clock_.now();
    record.shows_token = record.all_runs = true;
    hooks.on_queued(tasks.emplace_back(std::move(task)), {true, true, true});
  }
  if (fault == SubmitFault::answer_lost) return {.message = "timed out"};
  return {.status = SendStatus::accepted, .base_id = base_id};
}

Directives SimulatedScheduler::read_directives(const Strings& directives) const {
  Directives read;
  for (const std::string& directive : directives) {
    const auto [name, value] = split_once(directive, '=');
    if (name == "bad") throw InputError("there is no such directive");
    if (name == "partitions") read.partitions = word_list(value, ",");
    if (name == "chdir") read.directory = value;
    if (name != "partitions" && name != "chdir") read.options.push_back(directive);
  }
  return read;
}

std::string SimulatedScheduler::add_foreign_job(const std::string& partition) {
  const std::string id = next_id();
  Task& task = tasks.emplace_back(Task{.record = {.shows_token = true,
                                                  .base_id = id,
                                                  .job_id = id,
                                                  .name = "foreign",
                                                  .submitted = clock_.now(),
                                                  .all_runs = true}});
  give_size(task, Grant{}, partition);
  return id;
}

Status SimulatedScheduler::observe(const StatusQuery& query) {
  begin_query();
  Status status{.complete = !conditions.accounting_down};
  if (!status.complete) status.warning = "accounting does not answer";
  for (const Task& task : tasks) {
    if (task.forgotten || conditions.lists_nothing || (!task.is_live() && !status.complete)) continue;
    const auto names_it = [&](const JobRef& job) {
      return job.job_id.empty() ? job.token == task.record.token : job.job_id == task.record.job_id;
    };
    if ((query.list_all && task.is_live()) || std::ranges::any_of(query.jobs, names_it))
      status.jobs.push_back(task.record);
  }
  return status;
}

ClusterSnapshot SimulatedScheduler::snapshot() {
  step();
  ++snapshots;
  hooks.on_call();
  if (conditions.down) throw UnreachableError("the controller does not answer");
  ClusterSnapshot seen;
  std::map<std::string, Count> busy_cores = conditions.partitions;
  for (const Task& task : tasks) {
    if (!task.is_live() || task.record.state == State::held) continue;
    if (is_running(task)) busy_cores[task.record.partition] += task.grant.cores;
    ClusterSnapshot::append(is_running(task) ? seen.running : seen.waiting,
                            {need_of_held(task.record.held, task.record.partition)});
  }
  for (const auto& [partition, busy] : busy_cores) {
    seen.nodes.push_back({{.partitions = {partition}, .size = {cores_per_partition}, .counts_mem = false},
                          !conditions.drained.contains(partition),
                          {cores_per_partition - busy}});
  }
  return seen;
}

std::vector<LiveLoad> SimulatedScheduler::live_load(std::span<const JobRef> jobs) {
  std::vector<LiveLoad> loads;
  for (const JobRef& job : jobs) {
    const Task* const task = live_task(job.job_id);
    if (task == nullptr || !is_running(*task) || !task->behaviour.busy_for) continue;
    const Seconds age = clock_.now() - task->record.runs.back().started;
    loads.push_back({job.job_id, std::min(age, *task->behaviour.busy_for), task->behaviour.mem});
  }
  return loads;
}

void SimulatedScheduler::read_history(const HistoryQuery& /*query*/, const HistorySink& sink) {
  begin_query();
  for (const Task& task : tasks) {
    if (!task.forgotten) sink.job(Observation(task.record));
  }
}

// As in a real scheduler, the id alone decides which job is meant.
Task* SimulatedScheduler::live_task(const std::string& job_id) {
  const auto found = std::ranges::find_if(
      tasks, [&](const Task& task) { return task.is_live() && task.record.job_id == job_id; });
  if (found == tasks.end()) return nullptr;
  hooks.on_touch(*found);
  return &*found;
}

void SimulatedScheduler::cancel(std::span<const JobRef> jobs) {
  begin_query();
  for (const JobRef& job : jobs) {
    if (Task* const task = live_task(job.job_id)) end(*task, State::cancelled);
  }
  step();
}

std::string SimulatedScheduler::update(std::span<const JobRef> jobs, const Change& change) {
  begin_query();
  if (conditions.refuses_updates) return "access denied";
  for (const JobRef& job : jobs) {
    Task* const task = live_task(job.job_id);
    if (task == nullptr || is_running(*task)) continue;
    const bool grows = change.to.cores > task->grant.cores;
    const bool moves =
        change.to_partition != task->record.partition && !has(task->partitions(), change.to_partition);
    give_size(*task, change.to, change.to_partition);
    if (!change.account.empty()) task->record.account = change.account;
    if (!change.edited.empty()) task->directives = change.directives;
    hooks.on_queued(*task, {.cores = grows, .cores_of_partition = grows || moves});
  }
  step();
  return "";
}

std::string SimulatedScheduler::set_hold(std::span<const JobRef> jobs, bool held) {
  begin_query();
  for (const JobRef& job : jobs) {
    if (Task* const task = live_task(job.job_id); task != nullptr && !is_running(*task))
      task->record.state = held ? State::held : State::pending;
  }
  step();
  return "";
}

void SimulatedScheduler::end(Task& task, State state) {
  Observation& record = task.record;
  if (is_running(task)) {
    if (task.agent) task.agent->stop(clock_.now(), !conditions.kills_outright);
    Run& run = record.runs.back();
    run.ended = clock_.now();
    run.state = state;
    run.peak_mem = std::min(task.behaviour.mem, task.grant.mem.value_or(max_bytes));
    if (state == State::completed || state == State::failed) run.exit_code = task.behaviour.exit_code;
  }
  record.state = state;
  record.settled = is_final(state);
  if (record.settled) record.ended = clock_.now();
}

void SimulatedScheduler::preempt(Task& task, State state) {
  end(task, state);
  task.record.runs.back().interrupted = true;
}

void SimulatedScheduler::lose_state() {
  for (Task& task : tasks) {
    if (!task.is_live()) continue;
    // Accounting knows of a job once it has run.
    task.forgotten = task.record.runs.empty();
    if (!task.forgotten) end(task, State::failed);
  }
  last_id_ = 0;
}

void SimulatedScheduler::start_what_fits() {
  std::map<std::string, Count> busy_cores = conditions.partitions;
  std::map<std::string, Count> running_by_array;
  const auto count = [&](const Task& task) {
    busy_cores[task.record.partition] += task.grant.cores;
    ++running_by_array[task.record.base_id];
  };
  for (const Task& task : tasks) {
    if (is_running(task)) count(task);
  }
  for (Task& task : tasks) {
    Observation& record = task.record;
    if (!task.is_live() || record.state != State::pending ||
        running_by_array[record.base_id] >= task.throttle.value_or(max_count))
      continue;
    const Strings listed = task.partitions();
    const auto roomy = std::ranges::find_if(listed, [&](const std::string& partition) {
      return !conditions.drained.contains(partition) &&
             busy_cores[partition] + task.grant.cores <= cores_per_partition;
    });
    if (roomy == listed.end()) continue;
    record.partition = *roomy;
    record.state = State::running;
    record.runs.push_back(
        {.started = clock_.now(), .cores = task.grant.cores, .gpus = 0, .nodes = 1, .mem = task.grant.mem});
    count(task);
    hooks.on_start(task);
    if (task.agent) task.agent->start(clock_.now(), task.grant.time.value());
  }
}

void SimulatedScheduler::advance(Milliseconds duration) {
  const Milliseconds until = clock_.since_epoch() + duration;
  while (clock_.since_epoch() < until) {
    start_what_fits();
    // There may be new orders. A pack that ends makes room.
    bool has_room = false;
    for (Task& task : tasks) {
      if (!task.agent || !is_running(task) || task.agent->step(clock_.now())) continue;
      end(task, State::completed);
      has_room = true;
    }
    if (has_room) continue;
    Milliseconds next = until;
    for (const Task& task : tasks) {
      if (is_running(task)) next = std::min<Milliseconds>(next, end_of(task).time_since_epoch());
    }
    clock_.set(next);
    for (Task& task : tasks) {
      if (!is_running(task)) continue;
      task.record.runs.back().elapsed = clock_.now() - task.record.runs.back().started;
      if (!task.agent && end_of(task) <= clock_.now()) end(task, fate_of(task).state);
    }
  }
}

}  // namespace rq::simulator
