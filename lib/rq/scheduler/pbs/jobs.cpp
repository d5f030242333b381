#include "rq/scheduler/pbs/jobs.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "rq/scheduler/common/job_files.hpp"
#include "rq/scheduler/common/observations.hpp"
#include "rq/scheduler/common/replies.hpp"

namespace rq::pbs {
namespace {

constexpr Count substate_deleted = 91;
constexpr Count substate_finished = 92;
/// A status from here on is a signal's number plus this.
constexpr std::int64_t signal_base = 256;
constexpr std::int64_t terminated = signal_base + 15;

/// Over all of a job's nodes.
struct Totals {
  std::optional<Count> nodes;
  std::optional<Count> cores;
  std::optional<Count> gpus;
  std::optional<Bytes> mem;
  /// Its parts differ, so no share of these describes a node.
  bool uneven = false;
};

Count bounded_sum(Count sum, Count count, Count each) { return std::min(sum + count * each, max_count); }

/// From "1:ppn=2+2:ppn=3:gpus=1", in which a host's name stands for one node.
Totals totals_of_nodes(std::string_view nodes) {
  Totals totals{.nodes = 0, .cores = 0, .gpus = 0};
  for (const std::string_view group : split(nodes, '+')) {
    const Count count = reported_count(split_once(group, ':').first).value_or(1);
    Record each;
    for (const std::string_view part : split_words(group, ":#")) {
      each.add(std::string(split_once(part, '=').first), split_once(part, '=').second);
    }
    totals.nodes = bounded_sum(*totals.nodes, count, 1);
    totals.cores = bounded_sum(*totals.cores, count, each.count("ppn").value_or(1));
    totals.gpus = bounded_sum(*totals.gpus, count, each.count("gpus").value_or(0));
  }
  return totals;
}

/// Torque shows each `-L` of a job as numbered attributes.
Totals totals_of_tasks(const Record& job) {
  Totals totals{.cores = 0, .gpus = 0, .uneven = true};
  for (Count at = 0;; ++at) {
    const auto key = [&](const char* name) { return fmt::format("req_information.{}.{}", name, at); };
    const auto tasks = job.count(key("task_count"));
    if (!tasks) return totals;
    totals.cores = bounded_sum(*totals.cores, *tasks, job.count(key("lprocs")).value_or(1));
    totals.gpus = bounded_sum(*totals.gpus, *tasks, job.count(key("gpus")).value_or(0));
    if (const auto mem = job.size(key("memory")))
      totals.mem = std::min(totals.mem.value_or(Bytes{}) + *mem * *tasks, max_bytes);
  }
}

Totals torque_totals(const Record& job, Totals totals) {
  if (job.has("req_information.task_count.0") && !job.has("Resource_List.nodes")) return totals_of_tasks(job);
  const auto count = [&](const char* name) { return job.count(fmt::format("Resource_List.{}", name)); };
  const auto size = [&](const char* name) { return job.size(fmt::format("Resource_List.{}", name)); };
  // Torque's ncpus is often a site's default that has nothing to do with the job.
  if (count("procs")) totals.cores = count("procs");
  if (job.has("Resource_List.nodes")) {
    totals = totals_of_nodes(job.text("Resource_List.nodes"));
    totals.uneven = count("procs") > 0;
    totals.cores = bounded_sum(*totals.cores, count("procs").value_or(0), 1);
  }
  if (count("size") > 0) totals.cores = count("size");
  if (count("mppwidth") > 0) {
    totals.cores = bounded_sum(0, *count("mppwidth"), count("mppdepth").value_or(1));
    if (count("mppnodect") > 0) totals.nodes = count("mppnodect");
  }
  const auto larger_form = [&](const char* whole, const char* each) {
    const auto per_core = size(each);
    return per_core ? std::max(size(whole),
                               std::optional{std::min(*per_core * totals.cores.value_or(1), max_bytes)})
                    : size(whole);
  };
  totals.mem = larger_form("mem", "pmem");
  if (!totals.mem) totals.mem = larger_form("vmem", "pvmem");
  return totals;
}

/// From Torque's "a/0+a/1+b/0-3,6".
Count slots_of(std::string_view hosts) {
  Count slots = 0;
  for (const std::string_view host : split_words(hosts, "+ \t\n")) {
    for (const std::string_view range : split(split_once(host, '/').second, ',')) {
      const Count first = reported_count(split_once(range, '-').first).value_or(0);
      const Count last = reported_count(split_once(range, '-').second).value_or(first);
      slots = bounded_sum(slots, std::max(last, first) - first + 1, 1);
    }
  }
  return slots;
}

Totals requested_totals(const Record& job, const JobDialect& dialect) {
  Totals totals{.nodes = job.count("Resource_List.nodect"),
                .cores = job.count("Resource_List.ncpus"),
                .gpus = job.count("Resource_List." + dialect.gpu_resource).value_or(0),
                .mem = job.size("Resource_List.mem")};
  if (dialect.product == Product::torque) totals = torque_totals(job, totals);
  totals.uneven = totals.uneven || contains(job.text("Resource_List.select"), "+") ||
                  contains(job.text("Resource_List.nodes"), "+");
  return totals;
}

Size held_size(const Record& job, const Totals& totals, bool is_rqs) {
  const auto time = job.duration("Resource_List.walltime");
  // An average would replace the exact count that rq made of the job's parts.
  if (totals.uneven && is_rqs) return {.time = time};
  const Count nodes = std::max<Count>(totals.nodes.value_or(1), 1);
  Size size{.nodes = nodes, .time = time};
  if (totals.cores) size.cores = ceil_div(*totals.cores, nodes);
  if (totals.gpus) size.gpus = ceil_div(*totals.gpus, nodes);
  if (totals.mem) size.mem = Bytes{ceil_div(totals.mem->count(), nodes)};
  return size;
}

std::string token_of(const Record& job) {
  std::string_view token = job.text(fmt::format("Variable_List.{}", token_variable));
  for (const std::string_view entry : split(job.text("Variable_List"), ',')) {
    const auto [name, value] = split_once(trim(entry), '=');
    if (name == token_variable) token = value;
  }
  return std::string(token);
}

std::optional<std::int64_t> exit_status_of(const Record& job) {
  return to_integer(job.text(job.has("Exit_status") ? "Exit_status" : "exit_status"));
}

/// The scheduler's own reasons for ending a job are negative, and differ between the two.
State state_of_negative(std::int64_t status, Product product) {
  const bool pbs = product == Product::pbs;
  if (pbs ? status == -29 || status == -28 : status == -11 || status == -12) return State::timeout;
  if (pbs ? status == -27 || status == -26 : status == -10) return State::out_of_memory;
  return State::failed;
}

void read_outcome(const Record& job, std::int64_t status, Product product, Run& run) {
  if (status < 0) {
    run.state = state_of_negative(status, product);
    run.interrupted = status == -3 || status == -4 || (product == Product::pbs && status == -11);
    return;
  }
  if (status < signal_base + 128)
    run.exit_code = static_cast<int>(status < signal_base ? status : status - 128);
  const auto limit = job.duration("Resource_List.walltime");
  const bool late = status > signal_base && limit && run.elapsed >= *limit;
  // Without a substate that tells, the signal of qdel is the only trace of a deletion.
  const bool signalled = status == terminated && (product == Product::torque || !job.has("substate"));
  if (job.count("substate") == substate_deleted || (signalled && !late)) {
    run.state = State::cancelled;
  } else if (late) {
    run.state = State::timeout;
  } else {
    run.state = status == 0 ? State::completed : State::failed;
  }
}

Run run_of(const Record& job, Instant started, const Totals& totals, Product product) {
  Run run{.started = started,
          .elapsed = std::min(job.duration("resources_used.walltime").value_or(0s), max_duration),
          .cores = totals.cores,
          .gpus = totals.gpus,
          .nodes = totals.nodes,
          .mem = totals.mem,
          .node = host_names(job.text("exec_host"))};
  if (product == Product::torque && job.has("exec_host")) {
    // A job that asked with ncpus= or mppwidth= is listed with one slot.
    const bool by_ncpus = !job.has("Resource_List.nodes") || job.has("Resource_List.mppwidth");
    run.cores = std::max(slots_of(job.text("exec_host")), by_ncpus ? totals.cores.value_or(0) : 0);
  }
  // A job that ends before its node first measures it shows zeros.
  const auto peak = job.size("resources_used.mem");
  const auto cpu = job.duration("resources_used.cput");
  if (peak > Bytes{}) run.peak_mem = peak;
  if (cpu && (run.peak_mem || *cpu > 0s)) run.cpu = *cpu;
  return run;
}

/// False where the record does not tell how the job ended.
bool read_end(const Record& job, const Record* array, Product product, Observation& seen) {
  const auto ended = job.instant({"obittime", "comp_time", "end"});
  const auto status = exit_status_of(job);
  const bool deleted = job.count("substate") == substate_deleted;
  seen.settled = true;
  if (seen.runs.empty()) {
    // Without history, a task that has ended is shown as a copy of its array, whether it ran or not.
    const bool array_deleted = array != nullptr && array->count("substate") == substate_deleted;
    if (seen.index && job.has("stime") && !deleted && !array_deleted) return false;
    seen.state = !seen.index && status && *status < 0 ? State::failed : State::cancelled;
    seen.ended = ended ? ended : job.instant({"history_timestamp", "mtime"});
    if (seen.reason.empty() && job.has("depend")) seen.reason = "its dependency can never be met";
    return true;
  }
  if (!status && !deleted) return false;
  Run& run = seen.runs.back();
  run.ended = std::max(run.started, ended.value_or(run.started + run.elapsed));
  if (!job.has("resources_used.walltime")) run.elapsed = *run.ended - run.started;
  run.state = State::cancelled;
  if (status) read_outcome(job, *status, product, run);
  if (status && *status < 0 && seen.reason.empty()) seen.reason = fmt::format("exit status {}", *status);
  seen.state = run.state;
  return true;
}

/// A waiting task shows its array's comment, which may tell of tasks that have started.
bool is_about_other_tasks(std::string_view comment) {
  return comment.starts_with("Job Array Began") || comment.starts_with("Subjob ") ||
         comment.starts_with("Job run at");
}

Observation describe_job(const Record& job, const JobId& id, Product product) {
  Observation seen{.token = token_of(job), .base_id = id.base_id(), .job_id = job.name, .index = id.index};
  seen.reason = job.text("comment");
  seen.name = job.text("Job_Name");
  if (product == Product::torque && id.index) {
    const std::string suffix = fmt::format("-{}", *id.index);
    if (seen.name.ends_with(suffix)) seen.name.resize(seen.name.size() - suffix.size());
  }
  seen.user = split_once(job.text("Job_Owner"), '@').first;
  seen.account = job.text("Account_Name");
  if (seen.account.empty() && job.text("project") != "_pbs_project_default")
    seen.account = job.text("project");
  seen.partition = job.text("queue");
  seen.submitted = job.instant({"ctime"});
  seen.eligible = job.instant({"etime"});
  return seen;
}

/// Calls `take` with each job's record, its array's record or null, and its observation.
template <typename Take>
void for_each_job(const std::vector<Record>& jobs, const JobDialect& dialect, Take take) {
  const Record* array = nullptr;
  for (const Record& job : jobs) {
    const auto id = JobId::parse(job.name);
    if (!id) continue;
    if (id->is_whole_array()) array = &job;
    const Record* const parent = array != nullptr && array->name == id->base_id() ? array : nullptr;
    if (auto seen = observation_of(job, dialect, parent)) take(job, parent, std::move(*seen));
  }
}

bool waits_for_room(const Record& job, const Record* array) {
  const std::string_view reason = job.text("comment");
  if (job.text("job_state") != "Q" || reason.starts_with("Can Never Run")) return false;
  if (is_about_other_tasks(reason)) return array == nullptr || !array->has("max_run_subjobs");
  return reason.empty() || contains_any(reason, {"Insufficient amount of resource", "Not enough", "top job",
                                                 "No available resources", "Draining system", "strict"});
}

}  // namespace

std::optional<JobId> JobId::parse(std::string_view text) {
  const std::size_t dot = std::min(text.find('.'), text.size());
  const auto [number, rest] = split_once(text.substr(0, dot), '[');
  JobId id{.number = std::string(number),
           .in_array = number.size() < dot,
           .server = std::string(text.substr(dot))};
  if (!all_digits(number) || id.server == "." || !all_alphanumeric(id.server, ".-_@:")) return {};
  if (!id.in_array || rest == "]") return id;
  if (!rest.ends_with(']')) return std::nullopt;
  id.index = reported_count(rest.substr(0, rest.size() - 1));
  return id.index ? std::optional{id} : std::nullopt;
}

std::string base_id_of(const JobRef& job) {
  const auto id = JobId::parse(job.base_id.empty() ? job.job_id : job.base_id);
  return id ? id->base_id() : "";
}

std::optional<Observation> observation_of(const Record& job, const JobDialect& dialect, const Record* array) {
  const auto id = JobId::parse(job.name);
  const std::string_view letter = job.text("job_state");
  if (!id || id->is_whole_array() || letter.size() != 1) return std::nullopt;
  // What became of a job that moved is known only to the other server.
  if (letter == "M" && job.count("substate") == substate_finished) return std::nullopt;

  const Totals totals = requested_totals(job, dialect);
  Observation seen = describe_job(job, *id, dialect.product);
  seen.held = held_size(job, totals, !seen.token.empty());
  const bool active = contains("RESU", letter);
  const bool ended = contains("FXC", letter);
  // A task that has not run shows its array's start and exit status, but no host.
  const auto started = job.instant({"stime", "start_time", "start"});
  const bool has_run = job.has("exec_host") || job.has("resources_used.walltime") || job.has("start") ||
                       (!id->index && exit_status_of(job) >= 0);
  const auto run_count = job.count(dialect.product == Product::pbs ? "run_count" : "start_count");
  if (started && (active || (ended && has_run))) {
    seen.runs.push_back(run_of(job, *started, totals, dialect.product));
    if (run_count > 1) seen.runs.back().start_number = run_count;
  }
  seen.all_runs = run_count.value_or(0) <= std::ssize(seen.runs);

  if (ended)
    return read_end(job, array, dialect.product, seen) ? std::optional{std::move(seen)} : std::nullopt;
  if (id->index && is_about_other_tasks(seen.reason)) seen.reason.clear();
  if (active) {
    seen.state = State::running;
    seen.reason = letter == "S" || letter == "U" ? "suspended" : "";
  } else if (letter == "H" || (array != nullptr && array->text("job_state") == "H")) {
    // A hold for a dependency is the system's, and ends by itself.
    seen.state = job.has("depend") && job.text("Hold_Types") == "s" ? State::pending : State::held;
    if (seen.state == State::pending) seen.reason = fmt::format("depends on {}", job.text("depend"));
  }
  if (seen.state == State::pending) seen.expected_start = job.instant({"estimated.start_time"});
  return seen;
}

std::vector<Observation> observations_of(const std::vector<Record>& jobs, const JobDialect& dialect) {
  std::vector<Observation> all;
  for_each_job(jobs, dialect,
               [&](const Record&, const Record*, Observation&& seen) { all.push_back(std::move(seen)); });
  return all;
}

QueueSample sample_of(const std::vector<Record>& jobs, const JobDialect& dialect, std::string_view user) {
  using Activity = QueueSample::Activity;
  QueueSample sample;
  for_each_job(jobs, dialect, [&](const Record& job, const Record* array, const Observation& seen) {
    if (is_final(seen.state)) return;
    const bool wants_room = seen.state == State::pending && waits_for_room(job, array);
    const Activity waiting = wants_room ? Activity::waiting_for_resources : Activity::waiting_otherwise;
    const auto cores = seen.runs.empty() ? requested_totals(job, dialect).cores : seen.runs.back().cores;
    add_to_sample(sample, {.mine = seen.user == user,
                           .activity = seen.state == State::running ? Activity::running : waiting,
                           .partition = seen.partition,
                           .cores_each = cores.value_or(1)});
  });
  return sample;
}

void add_jobs(ClusterSnapshot& snapshot, const std::vector<Record>& jobs, const JobDialect& dialect) {
  for_each_job(jobs, dialect, [&](const Record& job, const Record* array, const Observation& seen) {
    const bool waits = seen.state == State::pending && waits_for_room(job, array);
    if (!waits && seen.state != State::running) return;
    NodeNeed need = need_of_held(held_size(job, requested_totals(job, dialect), false), seen.partition);
    const std::string_view place = job.text("Resource_List.place");
    need.whole_nodes = contains(place, "excl");
    need.parts_share_nodes = !need.whole_nodes && !contains(place, "scatter");
    if (need.time && !seen.runs.empty()) need.time = std::max(*need.time - seen.runs.back().elapsed, 0s);
    ClusterSnapshot::append(waits ? snapshot.waiting : snapshot.running,
                            {std::move(need), 1, seen.expected_start});
  });
}

WaitCause explain_wait(std::string_view comment) {
  using enum WaitCause::Kind;
  const std::string detail(trim(split_once(comment, ':').second));
  if (comment.starts_with("Can Never Run"))
    return {impossible, fmt::format("what its queue cannot give ({})", detail)};
  if (comment.starts_with("depends on")) return {ordinary, "the jobs named in -W depend"};
  if (contains_any(comment, {"dedicated time", "reservation"}))
    return {nodes_away, "the end of a reservation or a maintenance", true};
  if (contains_any(comment, {"Insufficient amount of resource", "Not enough", "No available resources"}))
    return {ordinary, "free cores, memory or GPUs", true};
  if (contains(comment, "top job")) return {ordinary, "jobs that are ahead in the queue", true};
  return {.words = comment.starts_with("Not Running") ? detail : std::string(comment),
          .lacks_room = comment.empty()};
}

}  // namespace rq::pbs
