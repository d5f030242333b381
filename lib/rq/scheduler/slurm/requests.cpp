#include "rq/scheduler/slurm/requests.hpp"

#include <algorithm>
#include <map>
#include <set>

#include <fmt/format.h>

#include "rq/base/error.hpp"
#include "rq/base/shell.hpp"
#include "rq/scheduler/common/id_lists.hpp"
#include "rq/scheduler/slurm/options.hpp"
#include "rq/scheduler/slurm/values.hpp"

namespace rq::slurm {
namespace {

// Directives, with those that sbatch takes only once combined.
struct MergedDirectives {
  std::string comment;
  std::map<std::string, std::string> gres_by_name;
  Strings constraints;
  Strings rest;
};

MergedDirectives merge_directives(const Strings& directives) {
  MergedDirectives merged;
  for (const std::string& directive : directives) {
    const auto [name, value] = split_once(directive, '=');
    if (name == "--comment") {
      merged.comment = value;
    } else if (name == "--gres") {
      std::map<std::string, std::string> later;
      for (const std::string_view item : split_words(value, ",")) {
        std::string& items = later[std::string(split_once(item, ':').first)];
        items += fmt::format("{}{}", items.empty() ? "" : ",", item);
      }
      later.merge(merged.gres_by_name);
      merged.gres_by_name = std::move(later);
    } else if (name == "--constraint") {
      if (!value.empty() && !has(merged.constraints, value)) merged.constraints.emplace_back(value);
    } else {
      merged.rest.push_back(directive);
    }
  }
  return merged;
}

std::string all_constraints(Strings constraints) {
  if (constraints.size() == 1) return constraints.front();
  // Slurm reads from left to right and cannot nest parentheses, so the most intricate goes first.
  std::ranges::stable_partition(constraints, [](const std::string& text) { return contains(text, "("); });
  for (std::string& text : constraints) {
    if (contains(text, "|") && text.find_first_of("([") == std::string::npos)
      text = fmt::format("({})", text);
  }
  return join(constraints, "&");
}

std::string typed_gpus(const Grant& grant, Count count) {
  return fmt::format("{}{}{}", grant.gpu_type, grant.gpu_type.empty() ? "" : ":", count);
}

bool binds_gpus_to_tasks(const Grant& grant) {
  return grant.layout.has_tasks() && grant.layout.gpus_per_task.value_or(0) > 0;
}

std::string gres_list(const Grant& grant, const MergedDirectives& directives) {
  Strings items;
  if (grant.gpus > 0 && !binds_gpus_to_tasks(grant)) items.push_back("gpu:" + typed_gpus(grant, grant.gpus));
  for (const auto& [name, item] : directives.gres_by_name) items.push_back(item);
  return join(items, ",");
}

struct MemoryRequest {
  bool per_core = false;
  std::int64_t megabytes = 0;

  bool operator==(const MemoryRequest&) const = default;
};

// Never 0, which asks for all of a node's memory.
std::optional<MemoryRequest> memory_request(const Grant& grant, MemoryStyle style) {
  if (grant.mem_per_core) return MemoryRequest{true, std::max<Count>(grant.mem_per_core->in(MiB), 1)};
  if (!grant.mem) return std::nullopt;
  const Count megabytes = std::max<Count>(grant.mem->in(MiB), 1);
  if (style == MemoryStyle::per_node) return MemoryRequest{false, megabytes};
  return MemoryRequest{true, ceil_div(megabytes, std::max<Count>(grant.cores, 1))};
}

std::string time_limit(Seconds time) {
  return format_clock_duration(std::max(std::chrono::ceil<std::chrono::minutes>(time), 1min));
}

std::string node_range(const Grant& grant) {
  const auto least = grant.layout.min_nodes;
  return least ? fmt::format("{}-{}", *least, grant.nodes) : fmt::format("{}", grant.nodes);
}

Count cores_of_a_task(const Grant& grant) {
  if (grant.layout.has_tasks()) return grant.layout.cores_per_task.value_or(1);
  return grant.exclusive ? grant.layout.cores_per_task.value_or(grant.cores) : grant.cores;
}

// Nothing where Slurm spreads the tasks as it likes.
std::optional<Count> tasks_on_a_node(const Grant& grant) {
  const TaskLayout& layout = grant.layout;
  if (!layout.has_tasks()) return 1;
  if (layout.tasks_per_node) return layout.tasks_per_node;
  return grant.nodes == 1 && !layout.free_nodes ? layout.tasks : std::nullopt;
}

void add_layout(const Grant& grant, Strings& argv) {
  const TaskLayout& layout = grant.layout;
  if (!layout.free_nodes) argv.push_back("--nodes=" + node_range(grant));
  if (!layout.has_tasks()) {
    // A whole node comes with all its cores, and srun must stay free to divide them.
    if (grant.exclusive && !layout.cores_per_task) return;
    if (grant.nodes > 1) argv.emplace_back("--ntasks-per-node=1");
    argv.push_back(fmt::format("--cpus-per-task={}", cores_of_a_task(grant)));
    return;
  }
  if (layout.tasks) argv.push_back(fmt::format("--ntasks={}", *layout.tasks));
  if (layout.tasks_per_node) argv.push_back(fmt::format("--ntasks-per-node={}", *layout.tasks_per_node));
  if (layout.cores_per_task) argv.push_back(fmt::format("--cpus-per-task={}", *layout.cores_per_task));
  if (binds_gpus_to_tasks(grant))
    argv.push_back("--gpus-per-task=" + typed_gpus(grant, *layout.gpus_per_task));
  const auto tasks = tasks_on_a_node(grant);
  if (tasks && !grant.exclusive && grant.cores > capped_product(*tasks, cores_of_a_task(grant))) {
    argv.push_back(fmt::format("--mincpus={}", grant.cores));
  }
}

void add_resources(const Grant& grant, MemoryStyle style, Strings& argv) {
  add_layout(grant, argv);
  if (const auto memory = memory_request(grant, style)) {
    argv.push_back(fmt::format("--mem{}={}M", memory->per_core ? "-per-cpu" : "", memory->megabytes));
  }
  if (grant.disk) argv.push_back(fmt::format("--tmp={}M", grant.disk->in(MiB)));
  if (grant.time) argv.push_back("--time=" + time_limit(*grant.time));
  if (grant.exclusive) argv.emplace_back("--exclusive");
}

std::string array_expression(const Array& array) {
  return format_indices(array.indices) + (array.throttle ? fmt::format("%{}", *array.throttle) : "");
}

// Slurm would expand a % in the name of the working folder too.
std::string output_pattern(const Submission& submission) {
  const std::string folder = submission.directory.string();
  const auto changes_folder = [](const std::string& directive) { return directive.starts_with("--chdir="); };
  if (!contains(folder, "%") || submission.output.starts_with('/') ||
      std::ranges::any_of(submission.directives, changes_folder)) {
    return submission.output;
  }
  const char* const usual = submission.array ? "slurm-%A_%a.out" : "slurm-%j.out";
  return fmt::format("{}/{}", replace_all(folder, "%", "%%"),
                     submission.output.empty() ? usual : submission.output);
}

// Slurm does not reset what a job inherits from the job that submitted it, and srun would obey it.
void forget_enclosing_job(os::Environment& environment) {
  if (!environment.get("SLURM_JOB_ID")) return;
  for (const std::string_view stem : split_words(
           "ARRAY_ CPU_BIND CPUS_ DISTRIBUTION EXPORT_ENV GET_USER_ENV GPUS GTIDS HET_ JOB LAUNCH_NODE "
           "LOCALID MEM_ NNODES NODE NPROCS NTASKS OVERCOMMIT PMI PROCID PTY_ RESTART_COUNT SRUN_COMM "
           "STEP TASK THREADS_PER_CORE TRES_")) {
    environment.erase_prefix(fmt::format("SLURM_{}", stem));
  }
}

// Whether --export lets the variable through.
bool reaches_job(std::string_view variable, const Submission& submission) {
  std::string_view list = submission.environment.get("SBATCH_EXPORT").value_or("ALL");
  for (const std::string& directive : submission.directives) {
    if (directive.starts_with("--export=")) list = split_once(directive, '=').second;
  }
  return std::ranges::any_of(split(list, ','), [&](std::string_view item) {
    return equal_ignoring_case(item, "ALL") || item == variable;
  });
}

// Takes variables away from sbatch, and returns the lines of bash that give them back to the job.
std::string withhold_variables(const Submission& submission, os::Environment& environment) {
  std::string lines;
  for (const OptionVariable& entry : option_variables()) {
    const auto value = entry.withheld ? submission.environment.get(entry.variable) : std::nullopt;
    if (!value) continue;
    if (reaches_job(entry.variable, submission)) {
      lines += fmt::format("export {}={}\n", entry.variable, shell_quote(*value));
    }
    environment.erase(entry.variable);
  }
  return lines;
}

// The id on a line of sbatch's output. A site's wrapper may have dropped --parsable.
std::string_view submitted_id(std::string_view line) {
  constexpr std::string_view sentence = "Submitted batch job ";
  line = trim(line);
  std::string_view id = split_once(line, ';').first;
  if (line.starts_with(sentence)) {
    id = split_once(line.substr(sentence.size()), ' ').first;
  } else if (contains(line, " ")) {
    return {};
  }
  return all_digits(id) && id.front() != '0' ? id : std::string_view{};
}

SendStatus failure_outcome(const os::CommandResult& result) {
  using enum SendStatus;
  if (!result.started()) return not_sent;
  if (!result.exited() || result.status == 0) return unknown;
  const std::string said = lower_case(result.err);
  if (contains_any(said, {"timed out", "zero bytes", "send failure", "receive failure", "shutdown failure",
                          "connection reset", "broken pipe", "unexpected message", "insane message",
                          "communication connection failure", "authentication error"})) {
    return unknown;
  }
  if (contains_any(said, {"unable to contact slurm controller", "could not establish a configuration source",
                          "unable to process configuration file", "in standby mode"})) {
    return not_sent;
  }
  // sbatch exits with 255 over an option that it cannot read, before it sends anything.
  const bool bad_option = result.status == 255 && contains(said, "sbatch");
  const bool said_no =
      contains_any(said, {"job submission failed", "sbatch: fatal:", "sbatch: error: invalid",
                          "unrecognized option", "sbatch: error: batch script", "cli_filter"});
  return bad_option || said_no ? refused : unknown;
}

void add_core_fields(const Grant& grant, Strings& fields) {
  const Count task_cores = cores_of_a_task(grant);
  const bool spread = !tasks_on_a_node(grant);
  // Any one of these that keeps its old value holds the job at its old size.
  fields.push_back(fmt::format("NumCPUs={}", grant.total_cores()));
  fields.push_back(fmt::format("MinCPUsNode={}", spread ? task_cores : grant.cores));
  fields.push_back(fmt::format("CPUsPerTask={}", task_cores));
}

void add_node_fields(const Grant& from, const Grant& to, Strings& fields) {
  const TaskLayout& layout = to.layout;
  const bool nodes_change =
      !layout.free_nodes && (from.layout.free_nodes || node_range(from) != node_range(to));
  if (nodes_change)
    fields.push_back(fmt::format("NumNodes={}-{}", layout.min_nodes.value_or(to.nodes), to.nodes));
  if (nodes_change || from.layout.tasks != layout.tasks) {
    const Count tasks = layout.tasks.value_or(capped_product(to.nodes, layout.tasks_per_node.value_or(1)));
    fields.push_back(fmt::format("NumTasks={}", tasks));
  }
}

// scontrol refuses these to a job's owner, or accepts them and leaves a job that can never start.
std::string_view impossible_change(const Grant& from, const Grant& to) {
  if (from.exclusive != to.exclusive) return "change whether a waiting job is exclusive";
  if (from.gpus > 0 && to.gpus == 0) return "take all GPUs from a waiting job";
  if (from.gpus > 0 && from.gpu_type != to.gpu_type) return "change a waiting job's type of GPU";
  if (from.layout.gpus_per_task != to.layout.gpus_per_task) return "change a waiting job's GPUs per task";
  if (from.layout.tasks_per_node != to.layout.tasks_per_node) return "change a waiting job's tasks per node";
  return {};
}

}  // namespace

Invocation sbatch_invocation(std::string program, const Submission& submission, MemoryStyle style) {
  const MergedDirectives directives = merge_directives(submission.directives);
  // The token comes first, where no user's text can pose as it in the command line that accounting keeps.
  Strings argv{std::move(program),
               fmt::format("--comment={}{}{}{}", token_mark, submission.token,
                           directives.comment.empty() ? "" : " ", directives.comment),
               "--parsable", "--ignore-pbs"};
  const auto add = [&](std::string_view option, const std::string& value) {
    if (!value.empty()) argv.push_back(fmt::format("--{}={}", option, value));
  };
  add("job-name", submission.name);
  add("partition", submission.partition);
  add("account", submission.account);
  add("qos", submission.qos);
  add_resources(submission.grant, style, argv);
  add("gres", gres_list(submission.grant, directives));
  add("constraint", all_constraints(directives.constraints));
  if (submission.array) add("array", array_expression(*submission.array));
  add("output", output_pattern(submission));
  argv.insert(argv.end(), directives.rest.begin(), directives.rest.end());

  os::Environment environment = submission.environment;
  forget_enclosing_job(environment);
  const std::string exports = withhold_variables(submission, environment);
  return {.argv = std::move(argv),
          .input = "#!/bin/bash\n" + exports + submission.body,
          .environment = std::move(environment),
          .directory = submission.directory};
}

SubmitAnswer read_sbatch_answer(const os::CommandResult& result) {
  std::set<std::string_view> ids;
  Strings notices;
  for (const std::string_view line : split_lines(result.out)) {
    if (const std::string_view id = submitted_id(line); !id.empty()) {
      ids.insert(id);
    } else if (!trim(line).empty()) {
      notices.emplace_back(line);
    }
  }
  if (!trim(result.err).empty()) notices.emplace_back(trim(result.err));
  SubmitAnswer answer{.message = join(notices, "\n")};
  // Of two numbers one is a banner's, and one without its line end may be cut. The token tells later.
  const bool cut = !ids.empty() && result.out.ends_with(*ids.begin());
  if (result.ok() && ids.size() == 1 && !cut) {
    answer.status = SendStatus::accepted;
    answer.base_id = *ids.begin();
    return answer;
  }
  if (ids.empty()) answer.status = failure_outcome(result);
  if (result.ok()) {
    answer.message = "sbatch printed no clear job id" + (notices.empty() ? "" : ": " + answer.message);
  } else if (answer.status == SendStatus::unknown || notices.empty() || !result.exited()) {
    answer.message = result.describe();
  }
  answer.temporary = answer.status == SendStatus::refused &&
                     contains_any(result.err, {"MaxSubmit", "GrpSubmit", "temporarily", "try again"});
  return answer;
}

Strings update_fields(const Change& change, MemoryStyle style) {
  const Grant& from = change.from;
  const Grant& to = change.to;
  if (const std::string_view what = impossible_change(from, to); !what.empty()) {
    throw UnsupportedError(fmt::format("Slurm cannot {}; cancel it and submit it again", what));
  }
  const MergedDirectives directives = merge_directives(change.directives);
  const bool moves = !change.to_partition.empty() && change.to_partition != change.from_partition;
  Strings fields;
  if (moves) {
    fields.push_back("Partition=" + change.to_partition);
    if (!change.account.empty()) fields.push_back("Account=" + change.account);
    if (!change.qos.empty()) fields.push_back("QOS=" + change.qos);
    if (!directives.constraints.empty())
      fields.push_back("Features=" + all_constraints(directives.constraints));
  }
  if (to.time && (moves || to.time != from.time)) fields.push_back("TimeLimit=" + time_limit(*to.time));
  add_node_fields(from, to, fields);
  const bool resized = from.cores != to.cores || from.nodes != to.nodes || from.layout != to.layout;
  if (resized || moves) add_core_fields(to, fields);
  if (const auto memory = memory_request(to, style);
      memory && (moves || resized || memory != memory_request(from, style))) {
    fields.push_back(fmt::format("MinMemory{}={}", memory->per_core ? "CPU" : "Node", memory->megabytes));
  }
  if (const std::string gres = gres_list(to, directives); gres != gres_list(from, directives)) {
    fields.push_back("Gres=" + gres);
  }
  if (to.disk != from.disk)
    fields.push_back(fmt::format("MinTmpDiskNode={}", to.disk.value_or(Bytes{}).in(MiB)));

  return fields;
}

Strings id_expressions(std::span<const JobRef> jobs) {
  // Keeps each word far below the length that the kernel and Slurm accept.
  constexpr std::size_t most_indices = 1000;
  Strings words;
  std::map<std::string_view, std::set<Count>> arrays;
  for (const JobRef& job : jobs) {
    const auto [base_id, index] = split_once(job.job_id, '_');
    if (const auto number = to_count(index)) {
      arrays[base_id].insert(*number);
    } else if (!job.job_id.empty()) {
      words.push_back(job.job_id);
    }
  }
  for (const auto& [base_id, indices] : arrays) {
    for (const std::string& list : id_lists(consecutive_ranges(indices), ",", most_indices))
      words.push_back(fmt::format("{}_[{}]", base_id, list));
  }
  return words;
}

}  // namespace rq::slurm
