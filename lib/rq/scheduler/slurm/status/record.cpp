#include "rq/scheduler/slurm/status/record.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "rq/base/error.hpp"

namespace rq::slurm {
namespace {

// clang-format off
constexpr auto column_names = std::to_array<std::pair<std::string_view, Column>>({
    {"JobID", Column::id}, {"JobIDRaw", Column::raw_id}, {"State", Column::state},
    {"ExitCode", Column::exit_code}, {"Reason", Column::reason}, {"JobName", Column::name},
    {"User", Column::user}, {"Account", Column::account}, {"Partition", Column::partition},
    {"Comment", Column::comment}, {"SubmitLine", Column::command_line}, {"NodeList", Column::hosts},
    {"Submit", Column::submitted}, {"Eligible", Column::eligible}, {"Start", Column::started},
    {"End", Column::ended}, {"Elapsed", Column::elapsed}, {"ElapsedRaw", Column::elapsed_seconds},
    {"Suspended", Column::suspended}, {"Timelimit", Column::time_limit},
    {"TimelimitRaw", Column::time_limit_minutes}, {"AllocTRES", Column::allocated},
    {"AllocCPUS", Column::cores}, {"NCPUS", Column::cores}, {"NNodes", Column::nodes},
    {"AllocNodes", Column::nodes}, {"AllocGRES", Column::gres}, {"CPUTime", Column::core_time},
    {"CPUTimeRAW", Column::core_seconds}, {"ReqTRES", Column::requested},
    {"ReqCPUS", Column::requested_cores}, {"ReqNodes", Column::requested_nodes},
    {"ReqMem", Column::requested_mem}, {"NTasks", Column::tasks}, {"TotalCPU", Column::cpu},
    {"UserCPU", Column::user_cpu}, {"SystemCPU", Column::system_cpu}, {"TRESUsageInTot", Column::usage},
    {"MaxRSS", Column::largest_rss}, {"AveRSS", Column::mean_rss}, {"TRESUsageInAve", Column::mean_usage},
    {"TRESUsageInMax", Column::largest_usage}, {"Restarts", Column::restarts},
});
// clang-format on

[[noreturn]] void reject_cell(const AccountingRow& row, Column column) {
  const auto* entry = std::ranges::find(column_names, column, &std::pair<std::string_view, Column>::second);
  constexpr std::array dates{Column::submitted, Column::eligible, Column::started, Column::ended};
  const bool is_date = std::ranges::find(dates, column) != dates.end();
  throw InputError(fmt::format("cannot read {} as {}{}", in_quotes(row[column]), entry->first,
                               is_date ? "; write dates like 2026-03-01T08:00:00" : ""));
}

// Nothing for a value that is absent, and an error for one that is there and makes no sense.
template <typename Reader>
auto cell(const AccountingRow& row, Column column, Reader&& read) -> decltype(read(row[column])) {
  if (is_absent(row[column])) return std::nullopt;
  const auto value = read(row[column]);
  if (!value) reject_cell(row, column);
  return value;
}

template <typename T>
std::optional<T> either(const std::optional<T>& first, const std::optional<T>& second) {
  return first ? first : second;
}

std::optional<Count> positive(std::optional<Count> count) { return count > 0 ? count : std::nullopt; }

std::optional<Seconds> to_raw_seconds(std::string_view text) {
  // A data frame writes a column that has gaps as 7200.0.
  if (text.ends_with(".0")) text.remove_suffix(2);
  const auto seconds = to_integer(text);
  return seconds >= 0 ? std::optional{Seconds{*seconds}} : std::nullopt;
}

// A spreadsheet may have given it a decimal comma, and old versions mark some values with a question mark.
std::optional<Bytes> to_recorded_size(std::string_view text, Bytes bare_unit) {
  if (text.ends_with('?')) return Bytes{};
  return contains(text, ",") ? to_bytes(replace_all(text, ",", "."), bare_unit) : to_bytes(text, bare_unit);
}

std::optional<Bytes> to_rss(std::string_view text) { return to_recorded_size(text, Bytes{1}); }

std::optional<ExitStatus> to_exit_status(std::string_view text) {
  const auto [status, signal] = split_once(text, ':');
  const auto code = to_count(status);
  const auto number = signal.empty() ? 0 : to_count(signal);
  if (!code || !number) return std::nullopt;
  return ExitStatus{static_cast<int>(*code), static_cast<int>(*number)};
}

// Before 21.08 it ends in c (per core) or n (per node); since then it is the job's total.
std::optional<Bytes> requested_memory(const AccountingRow& row, std::optional<Count> cores, Count nodes) {
  const auto total = cell(row, Column::requested_mem, [&](std::string_view text) -> std::optional<Bytes> {
    const Count factor = text.ends_with('c') ? cores.value_or(0) : text.ends_with('n') ? nodes : 1;
    if (text.ends_with('c') || text.ends_with('n')) text.remove_suffix(1);
    const auto size = to_recorded_size(text, MiB);
    return size ? std::optional{std::min(*size * factor, max_bytes)} : std::nullopt;
  });
  return total > Bytes{} ? total : std::nullopt;
}

Milliseconds cpu_used(const AccountingRow& row) {
  auto counted = cell(row, Column::cpu, to_cpu_time);
  if (const auto user = counted ? std::nullopt : cell(row, Column::user_cpu, to_cpu_time))
    counted = *user + cell(row, Column::system_cpu, to_cpu_time).value_or(0ms);
  const Milliseconds sampled = to_cpu_time(tres_value(row[Column::usage], "cpu")).value_or(0ms);
  // The first is finer, but on some versions it misses the tasks and is next to nothing.
  return counted && sampled <= 2 * *counted + 1s ? *counted : sampled;
}

JobState recorded_state(const AccountingRow& row) {
  const auto state = to_job_state(row[Column::state]);
  if (!state) reject_cell(row, Column::state);
  return *state;
}

// What the job was given. Where a dump lacks that, the request stands in.
Tres allocation(const AccountingRow& row) {
  Tres tres = to_tres(row[Column::allocated]);
  tres.cores = either(positive(cell(row, Column::cores, to_count)), tres.cores);
  tres.nodes = either(tres.nodes, positive(cell(row, Column::nodes, to_count)));
  if (!tres.mem)
    tres.mem = requested_memory(row, either(tres.cores, to_count(row[Column::requested_cores])),
                                tres.nodes.value_or(1));
  if (!tres.gpus && !row[Column::gres].empty()) tres.gpus = gpu_count(row[Column::gres]);
  return tres;
}

Size recorded_request(const AccountingRow& row, const Tres& given) {
  const Tres asked = to_tres(row[Column::requested]);
  const auto asked_nodes = either(asked.nodes, positive(to_count(row[Column::requested_nodes])));
  const auto nodes = either(given.nodes, asked_nodes);
  const auto cores =
      either(either(asked.cores, positive(cell(row, Column::requested_cores, to_count))), given.cores);
  // A request for memory per node was multiplied by the least number of nodes, so the allocation says more.
  const bool more_nodes = given.mem && given.nodes > asked_nodes;
  Size size{
      .nodes = nodes,
      .cores = per_node(cores, nodes.value_or(1)),
      .mem = per_node(more_nodes ? given.mem : either(asked.mem, given.mem), nodes.value_or(1)),
      .gpus = per_node(either(asked.gpus, given.gpus), nodes.value_or(1)),
      .time = either(cell(row, Column::time_limit_minutes, to_span), cell(row, Column::time_limit, to_span))};
  if (size.time > max_duration) size.time.reset();
  return size;
}

struct RecordedTimes {
  std::optional<Instant> started;
  std::optional<Instant> ended;
  std::optional<Seconds> elapsed;
};

RecordedTimes recorded_times(const AccountingRow& row, InstantReader& instants,
                             std::optional<Instant> submitted) {
  RecordedTimes times{
      cell(row, Column::started, instants), cell(row, Column::ended, instants),
      either(cell(row, Column::elapsed_seconds, to_raw_seconds), cell(row, Column::elapsed, to_span))};
  if (times.elapsed > max_duration) throw InputError("its elapsed time is longer than a century");
  if (!times.elapsed && times.started && times.ended) {
    times.elapsed = *times.ended - *times.started - cell(row, Column::suspended, to_span).value_or(0s);
    if (times.elapsed < 0s) throw InputError("it ends before it starts");
  }
  if (!row.has(Column::started) && times.elapsed) {
    times.started = times.ended ? *times.ended - *times.elapsed : submitted;
  }
  return times;
}

// Old versions give a job that was cancelled while it waited a start time, but no nodes.
bool held_resources(const AccountingRow& row, const JobState& state, const RecordedTimes& times) {
  if (!times.started || (is_waiting(state.state) && !state.superseded)) return false;
  if (times.elapsed > 0s) return true;
  if (row.has(Column::hosts)) return !row[Column::hosts].starts_with("None");
  return row.has(Column::allocated) ? !row[Column::allocated].empty() : state.state != State::cancelled;
}

Run recorded_run(const AccountingRow& row, const JobState& state, const RecordedTimes& times,
                 const Tres& given) {
  Run run{.started = *times.started,
          .elapsed = times.elapsed.value_or(0s),
          .state = state.superseded ? State::pending : state.state,
          .interrupted = state.interrupted,
          .cores = given.cores,
          .gpus = given.gpus,
          .nodes = given.nodes,
          .mem = given.mem,
          .billing = given.billing};
  if (!row[Column::hosts].starts_with("None")) run.node = text_or_empty(row[Column::hosts]);
  if (const auto restarts = to_count(row[Column::restarts]); restarts > 0) run.start_number = *restarts + 1;
  if (!run.cores && run.elapsed > 0s) {
    const auto billed =
        either(cell(row, Column::core_seconds, to_raw_seconds), cell(row, Column::core_time, to_span));
    if (billed) run.cores = positive(std::min<Count>(*billed / run.elapsed, max_count));
  }
  if (run.state == State::running) return run;
  if (!times.elapsed) throw InputError("it has ended, but has neither an end nor an elapsed time");
  // In the hour that the clocks repeat, a local end may read as earlier than it was.
  run.ended = std::max(times.ended.value_or(run.started), run.started + run.elapsed);
  // No time at all is what sacct prints where it measured nothing, or was not asked for steps.
  if (const Milliseconds cpu = cpu_used(row); cpu > 0ms) run.cpu = cpu;
  return run;
}

std::optional<Bytes> step_peak(const AccountingRow& row, const Step& step) {
  if (const auto total = to_rss(tres_value(row[Column::usage], "mem"))) return total;
  const Bytes largest = step.task_peak;
  if (largest == Bytes{} || step.is_script) return largest;
  const auto mean =
      either(cell(row, Column::mean_rss, to_rss), to_rss(tres_value(row[Column::mean_usage], "mem")));
  if (step.tasks == 1 || (!step.tasks && (mean == largest || allocation(row).cores == 1))) return largest;
  if (step.tasks && mean) return std::clamp(*mean * *step.tasks, largest, max_bytes);
  return std::nullopt;
}

// A task's gpuutil is the sum over its GPUs.
void read_gpu_use(const AccountingRow& row, Step& step) {
  const auto tasks = step.is_script ? 1 : step.tasks;
  const auto percent = [&](Column column) { return to_count(tres_value(row[column], "gres/gpuutil")); };
  const auto mem = [&](Column column) { return to_rss(tres_value(row[column], "gres/gpumem")); };
  step.gpu_percent = percent(Column::usage);
  if (const auto each = either(percent(Column::mean_usage), percent(Column::largest_usage));
      each && !step.gpu_percent)
    step.gpu_percent = capped_product(*each, tasks.value_or(1));
  step.gpu_peak = mem(Column::largest_usage);
  if (!step.gpu_peak && tasks == 1) step.gpu_peak = either(mem(Column::usage), mem(Column::mean_usage));
}

Step recorded_step(const AccountingRow& row, std::string_view name, InstantReader& instants) {
  Step step{.is_script = !name.empty() && !is_digit(name.front()), .cpu = cpu_used(row)};
  step.task_peak =
      either(cell(row, Column::largest_rss, to_rss), to_rss(tres_value(row[Column::largest_usage], "mem")))
          .value_or(Bytes{});
  if (!step.is_script) {
    step.started = cell(row, Column::started, instants);
    step.ended = cell(row, Column::ended, instants);
    step.elapsed = either(to_raw_seconds(row[Column::elapsed_seconds]), to_span(row[Column::elapsed]));
    if (!step.elapsed && step.started && step.ended >= step.started)
      step.elapsed = *step.ended - *step.started;
    if (!step.ended && step.started && step.elapsed) step.ended = *step.started + *step.elapsed;
    step.nodes = either(to_count(tres_value(row[Column::allocated], "node")), to_count(row[Column::nodes]));
    step.tasks = cell(row, Column::tasks, to_count);
  }
  step.peak = step_peak(row, step);
  read_gpu_use(row, step);
  // The step that only holds the allocation shows zeros even where nothing else is measured.
  if (name == "extern" && step.gpu_percent == 0) step.gpu_percent.reset();
  if (name == "extern" && step.gpu_peak == Bytes{}) step.gpu_peak.reset();
  return step;
}

// Their types are named like 1g.10gb.
bool names_gpu_slices(std::string_view tres) {
  const std::size_t typed = tres.find("gres/gpu:");
  if (typed == std::string_view::npos) return false;
  const auto [cores, mem] = split_once(split_once(tres.substr(typed), '=').first, '.');
  return cores.ends_with('g') && contains(mem, "gb");
}

}  // namespace

Column column_named(std::string_view name) {
  for (const auto& [known, column] : column_names) {
    if (equal_ignoring_case(known, name)) return column;
  }
  return Column::unused;
}

std::optional<Instant> InstantReader::operator()(std::string_view text) {
  constexpr std::size_t plain_length = std::string_view("2026-03-01T08:00:00").size();
  if (text.size() < 5 || text[4] != '-') return to_epoch_instant(text);
  if (text.size() != plain_length) return to_instant(text, Zone::local);
  const auto as_utc = to_instant(text, Zone::utc);
  if (!as_utc) return std::nullopt;
  const auto [entry, is_new] = offsets_.try_emplace(to_epoch(*as_utc) / 3600);
  if (is_new) entry->second = to_instant(text, Zone::local).value_or(*as_utc) - *as_utc;
  return *as_utc + entry->second;
}

JobRecord::JobRecord(const AccountingRow& row, InstantReader& instants)
    : exit_(cell(row, Column::exit_code, to_exit_status).value_or(ExitStatus{})) {
  const JobState state = recorded_state(row);
  const auto [base_id, index] = split_once(row.id(), '_');
  job_.base_id = base_id;
  job_.job_id = row.id();
  job_.index = to_count(index);
  if (job_.index) job_.task_number = row[Column::raw_id];
  job_.token = token_in_command(row[Column::command_line]);
  if (job_.token.empty()) job_.token = token_in_comment(row[Column::comment]);
  job_.shows_token = would_show_token(row[Column::command_line]);
  job_.state = state.state;
  job_.name = row[Column::name];
  job_.comment = row[Column::comment];
  job_.user = row[Column::user];
  job_.account = row[Column::account];
  job_.partition = row[Column::partition];
  // For some seconds, a job whose step reached accounting before it did has a stub for a record.
  is_stub_ = job_.name == "allocation" && job_.partition.empty();
  if (is_stub_) job_.name.clear();
  job_.submitted = cell(row, Column::submitted, instants);
  job_.eligible = cell(row, Column::eligible, instants);
  job_.reason = state.interrupted ? std::string(row[Column::state]) : text_or_empty(row[Column::reason]);
  if (state.state == State::failed && exit_.never_launched()) job_.reason = launch_failure_reason;
  if (job_.state == State::pending && !job_.eligible && is_hold(job_.reason)) job_.state = State::held;
  job_.all_runs = true;

  const Tres given = allocation(row);
  job_.held = recorded_request(row, given);
  has_gpu_slices_ = given.gpus && names_gpu_slices(row[Column::allocated]);
  const RecordedTimes times = recorded_times(row, instants, job_.submitted);
  if (held_resources(row, state, times)) {
    job_.runs.push_back(recorded_run(row, state, times, given));
  } else if (times.elapsed > 0s && !times.started) {
    throw InputError("it ran, but has no start time");
  } else if (is_final(job_.state)) {
    job_.ended = times.ended;
  }
}

void JobRecord::add_step(const AccountingRow& row, InstantReader& instants) {
  const std::string_view step = split_once(row.id(), '.').second;
  const State state = recorded_state(row).state;
  const ExitStatus step_exit = cell(row, Column::exit_code, to_exit_status).value_or(ExitStatus{});
  usage_.add(recorded_step(row, step, instants));
  step_running_ |= state == State::running;
  // Where Slurm enforces memory by polling, all that shows of it is a step that root cancelled.
  step_out_of_memory_ |= state == State::out_of_memory || row[Column::state] == "CANCELLED by 0";
  if (step == "batch") script_exit_ = step_exit;
}

bool JobRecord::was_killed_for_memory(const Run& run) const {
  constexpr int kill_signal = 9;
  if (run.state != State::failed || run.interrupted || exit_.never_launched()) return false;
  const bool killed = exit_.signal == kill_signal || exit_.status == 128 + kill_signal;
  return step_out_of_memory_ || (killed && run.mem && run.peak_mem >= run.mem);
}

Observation JobRecord::finish() && {
  job_.settled = is_final(job_.state) && !step_running_ && !is_stub_;
  if (job_.runs.empty() || !job_.runs.back().ended) return std::move(job_);
  Run& run = job_.runs.back();
  usage_.apply_to(run);
  if (has_gpu_slices_ && run.gpu_time == 0ms) run.gpu_time.reset();
  if (has_gpu_slices_ && run.peak_gpu_mem == Bytes{}) run.peak_gpu_mem.reset();
  if (was_killed_for_memory(run)) job_.state = run.state = State::out_of_memory;
  run.exit_code = either(exit_.exit_code(run.state), script_exit_.exit_code(run.state));
  return std::move(job_);
}

}  // namespace rq::slurm
