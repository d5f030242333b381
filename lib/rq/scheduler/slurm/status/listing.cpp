#include "rq/scheduler/slurm/status/listing.hpp"

#include <algorithm>
#include <set>

#include "rq/base/error.hpp"
#include "rq/scheduler/common/observations.hpp"
#include "rq/scheduler/slurm/status/framing.hpp"
#include "rq/scheduler/slurm/status/waiting.hpp"
#include "rq/scheduler/slurm/values.hpp"

namespace rq::slurm {
namespace {

// In the order of listing_fields.
struct ListedRow {
  explicit ListedRow(Fields all) : fields(all) {}
  std::string_view next() { return fields[taken++]; }

  Fields fields;
  std::size_t taken = 0;
  std::string_view id = next(), raw_id = next(), state = next(), reason = next(), submitted = next(),
                   eligible = next(), started = next(), ended = next(), elapsed = next(), time_limit = next(),
                   cores = next(), least_node_cores = next(), nodes = next(), tres = next(),
                   node_gres = next(), job_gres = next(), task_gres = next(), restarts = next(),
                   wait_status = next(), hosts = next(), user = next(), account = next(), partition = next(),
                   name = next(), comment = next(), command = next();
};

Size held_size(const ListedRow& row, const Tres& tres, bool waiting) {
  // While the job waits, NumNodes is a guess of squeue's.
  const Count nodes = std::max<Count>(tres.nodes.value_or(listed_count(row.nodes)), 1);
  Size size{
      .nodes = nodes, .cores = ceil_div(listed_count(row.cores), nodes), .time = to_span(row.time_limit)};
  // Until the job starts, only this figure shows the CPUs that Slurm adds to pay for memory.
  if (waiting) size.cores = std::max(*size.cores, listed_count(row.least_node_cores));
  size.mem = per_node(tres.mem, nodes);
  size.gpus = gpu_count(row.node_gres);
  if (!size.gpus) size.gpus = per_node(tres.gpus ? tres.gpus : gpu_count(row.job_gres), nodes);
  if (!size.gpus && !gpu_count(row.task_gres)) size.gpus = 0;
  return size;
}

ExitStatus listed_exit(const ListedRow& row) {
  // Since Slurm 23.02 it is "7:0".
  if (const auto [code, signal] = split_once(row.wait_status, ':'); !signal.empty())
    return {static_cast<int>(to_count(code).value_or(0)), static_cast<int>(to_count(signal).value_or(0))};
  const auto status = static_cast<int>(to_count(row.wait_status).value_or(0) & 0xffff);
  return {.status = status >> 8, .signal = status & 0x7f};
}

std::optional<Run> listed_run(const ListedRow& row, const Tres& tres, const JobState& state) {
  const auto started = to_epoch_instant(row.started);
  const Seconds elapsed = to_span(row.elapsed).value_or(0s);
  // A job that was cancelled while it waited has a start time too, but no nodes.
  if (!started || is_waiting(state.state) || (is_absent(row.hosts) && elapsed == 0s)) return std::nullopt;
  Run run{.started = *started,
          .elapsed = elapsed,
          .state = state.state,
          .interrupted = state.interrupted,
          // NumCPUs and NumNodes shrink while a job completes.
          .cores = tres.cores ? tres.cores : to_count(row.cores),
          .gpus = tres.gpus,
          .nodes = tres.nodes ? tres.nodes : to_count(row.nodes),
          .mem = tres.mem,
          .billing = tres.billing,
          .node = text_or_empty(row.hosts)};
  if (is_final(state.state)) {
    run.ended = to_epoch_instant(row.ended).value_or(*started + elapsed);
    run.exit_code = listed_exit(row).exit_code(state.state);
  }
  return run;
}

std::string listed_reason(const ListedRow& row, const JobState& state) {
  if (state.interrupted) return std::string(row.state);
  if (state.state == State::failed && listed_exit(row).never_launched())
    return std::string(launch_failure_reason);
  // Slurm says JobLaunchFailure of any job that a signal killed, and a cancelled job keeps its reason for
  // waiting.
  if (row.reason == "JobLaunchFailure" || state.state == State::cancelled) return "";
  return text_or_empty(row.reason);
}

ListedJob listed_job(const ListedRow& row) {
  const auto [base_id, index] = split_once(row.id, '_');
  if (base_id.empty() || !is_digit(base_id.front())) {
    throw UnreachableError("squeue printed " + in_quotes(row.id) + " in place of a job id");
  }
  // A state that rq does not know, as from a later Slurm, is never taken for an end.
  const JobState state =
      to_job_state(row.state).value_or(JobState{is_absent(row.hosts) ? State::pending : State::running});
  const Tres tres = to_tres(row.tres);
  const Count restarts = to_count(row.restarts).value_or(0);
  Observation job{.token = token_in_comment(row.comment),
                  .base_id = std::string(base_id),
                  .job_id = std::string(row.id),
                  .index = to_count(index),
                  .state = state.state,
                  .reason = listed_reason(row, state),
                  .name = std::string(row.name),
                  .comment = text_or_empty(row.comment),
                  .user = std::string(row.user),
                  .account = text_or_empty(row.account),
                  .partition = std::string(row.partition),
                  .submitted = to_epoch_instant(row.submitted),
                  .eligible = to_epoch_instant(row.eligible),
                  .all_runs = restarts == 0};
  if (job.token.empty()) job.token = token_in_script_path(row.command);
  if (job.index && !is_waiting(job.state)) job.task_number = row.raw_id;
  auto run = listed_run(row, tres, state);
  // While the last run of a requeued job is cleared away, the times are already those of the next.
  if (restarts > 0 && row.state == "COMPLETING" &&
      (!run || run->elapsed == 0s || run->started < job.submitted)) {
    run.reset();
    job.state = State::pending;
  }
  if (job.state == State::pending && is_hold(row.reason)) job.state = State::held;
  job.held = held_size(row, tres, !run);
  if (job.state == State::pending) job.expected_start = to_epoch_instant(row.started);
  if (contains(row.id, "+")) {
    job.held.total_cores = tres.cores.value_or(listed_count(row.cores));
    job.held.total_mem = tres.mem;
  }
  if (run) {
    if (restarts > 0) run->start_number = restarts + 1;
    job.runs.push_back(*run);
  } else if (is_final(job.state)) {
    job.ended = to_epoch_instant(row.ended);
  }
  return {std::move(job), std::string(row.raw_id), restarts};
}

}  // namespace

std::vector<ListedJob> read_listing(std::string_view output, std::string_view separator) {
  std::vector<ListedJob> jobs;
  jobs.reserve(std::min<std::size_t>(std::ranges::count(output, '\n'), output.size() / 200));
  for_each_record(output, separator, split_words(listing_fields).size(),
                  [&](Fields fields) { jobs.push_back(listed_job(ListedRow(fields))); });
  return jobs;
}

QueueSample read_queue_sample(std::string_view output, std::string_view separator, std::int64_t own_user_id) {
  using enum QueueSample::Activity;
  enum Field : std::size_t { user, state, reason, partition, cores, least_node_cores, nodes, indices, width };
  QueueSample sample;
  for_each_record(output, separator, width, [&](Fields row) {
    const State job_state = to_job_state(row[state]).value_or(JobState{State::held}).state;
    if (is_final(job_state)) return;
    const auto add = [&](QueueSample::Activity activity, Count cores_each, Count count) {
      const bool mine = to_integer(row[user]) == own_user_id;
      const std::string first_partition(split_once(row[partition], ',').first);
      if (count > 0) add_to_sample(sample, {mine, activity, first_partition, cores_each, count});
    };
    if (job_state == State::running) return add(running, to_count(row[cores]).value_or(0), 1);
    const Count cores_each =
        std::max(listed_count(row[cores]), listed_count(row[least_node_cores]) * listed_count(row[nodes]));
    const auto [tasks, at_once] = waiting_tasks(row[indices]);
    const Count ready = job_state == State::pending && waits_for_room(row[reason]) ? at_once : 0;
    add(waiting_for_resources, cores_each, ready);
    add(waiting_otherwise, cores_each, tasks - ready);
  });
  return sample;
}

std::vector<LiveLoad> read_live_load(std::string_view output,
                                     const std::map<std::string, std::string>& job_ids) {
  std::map<std::string, LiveLoad> loads;
  std::set<std::string_view> steps;
  for (const std::string_view line : split_lines(output)) {
    const auto [step, usage] = split_once(line, '|');
    const auto id = job_ids.find(std::string(split_once(step, '.').first));
    const auto cpu = to_cpu_time(tres_value(usage, "cpu"));
    const auto mem = to_bytes(tres_value(usage, "mem"), Bytes{1});
    // Asked about the task that bears its array's number, sstat lists all the tasks.
    if (id == job_ids.end() || (!cpu && !mem) || !steps.insert(step).second) continue;
    LiveLoad& load = loads[id->second];
    load.job_id = id->second;
    if (cpu) load.cpu = load.cpu.value_or(0ms) + *cpu;
    if (mem) load.mem = std::min(load.mem.value_or(Bytes{}) + *mem, max_bytes);
  }
  std::vector<LiveLoad> list;
  list.reserve(loads.size());
  for (auto& [id, load] : loads) list.push_back(std::move(load));
  return list;
}

}  // namespace rq::slurm
