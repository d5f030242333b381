#include "rq/scheduler/slurm/update.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "rq/base/error.hpp"

namespace rq::slurm {
namespace {

void add_core_fields(const Grant& size, Strings& fields) {
  const TaskLayout& layout = size.layout;
  const bool is_spread = layout.tasks && !layout.tasks_per_node && (size.nodes > 1 || layout.free_nodes);
  // Any one of these that keeps its old value holds the job at its old size.
  fields.push_back(fmt::format("NumCPUs={}", layout.tasks
                                                 ? capped_product(*layout.tasks, cores_of_a_task(size))
                                                 : size.total_cores()));
  fields.push_back(fmt::format("MinCPUsNode={}", is_spread ? cores_of_a_task(size) : size.cores));
  fields.push_back(fmt::format("CPUsPerTask={}", cores_of_a_task(size)));
}

void add_node_fields(const Grant& from, const Grant& to, Strings& fields) {
  const TaskLayout& layout = to.layout;
  const bool nodes_change = !layout.free_nodes && (from.layout.free_nodes || from.nodes != to.nodes ||
                                                   from.layout.min_nodes != layout.min_nodes);
  if (nodes_change)
    fields.push_back(fmt::format("NumNodes={}-{}", layout.min_nodes.value_or(to.nodes), to.nodes));
  if (nodes_change || from.layout.tasks != layout.tasks) {
    const Count tasks = layout.tasks.value_or(capped_product(to.nodes, layout.tasks_per_node.value_or(1)));
    fields.push_back(fmt::format("NumTasks={}", tasks));
  }
}

// What scontrol calls an option of sbatch.
struct EditableOption {
  std::string_view name;
  std::string_view field;
  /// The value without the option; nothing if it cannot be taken back.
  std::optional<std::string_view> unset;
  /// The value of the option alone.
  std::string_view bare;
};

const EditableOption* editable_option(std::string_view name) {
  static constexpr auto options = std::to_array<EditableOption>({
      {"begin", "StartTime", "now"},
      {"constraint", "Features", ""},
      {"deadline", "Deadline"},
      {"dependency", "Dependency", ""},
      {"exclude", "ExcNodeList", ""},
      {"licenses", "Licenses", ""},
      {"mail-type", "MailType", "NONE"},
      {"mail-user", "MailUser"},
      {"nice", "Nice", "0", "100"},
      {"no-requeue", "Requeue", std::nullopt, "0"},
      {"nodelist", "ReqNodeList", ""},
      {"prefer", "Prefer", ""},
      {"requeue", "Requeue", std::nullopt, "1"},
      {"reservation", "ReservationName", ""},
      {"wckey", "WCKey"},
  });
  const auto* const found = std::ranges::find(options, name, &EditableOption::name);
  return found != options.end() ? found : nullptr;
}

// Each edited option gets the value that a new submission would have, whichever source gives it.
void add_edited_fields(const Change& change, const JobArguments& arguments, Strings& fields) {
  for (const std::string& directive : change.edited) {
    const EditableOption& option = *editable_option(Option::from_word(directive).name);
    const bool is_given = std::ranges::count(arguments.options, option.name, &Option::name) > 0;
    const std::string field =
        fmt::format("{}={}", option.field,
                    is_given ? arguments.value_of(option.name).value_or(std::string(option.bare))
                             : std::string(option.unset.value_or("")));
    if (!has(fields, field)) fields.push_back(field);
  }
}

// scontrol refuses these to a job's owner, or accepts them and leaves a job that can never start.
std::string_view impossible_change(const Change& change) {
  const Grant& from = change.from;
  const Grant& to = change.to;
  const auto asks_in_all = [](const std::string& directive) { return directive.starts_with("--gpus="); };
  if (from.exclusive != to.exclusive) return "change whether a waiting job is exclusive";
  if (from.gpus > 0 && to.gpus == 0) return "take all GPUs from a waiting job";
  if (from.gpus > 0 && from.gpu_type != to.gpu_type) return "change a waiting job's type of GPU";
  if (from.gpus != to.gpus && change.sent.decided.gpus && std::ranges::any_of(change.directives, asks_in_all))
    return "change the GPUs of a waiting job that asked for them with --gpus";
  if (from.layout.gpus_per_task != to.layout.gpus_per_task) return "change a waiting job's GPUs per task";
  if (from.layout.tasks_per_node != to.layout.tasks_per_node) return "change a waiting job's tasks per node";
  return {};
}

}  // namespace

Strings update_fields(const Change& change, MemoryStyle style) {
  const Grant& from = change.from;
  const Grant& to = change.to;
  const Grant& size = change.sent.size;
  const Decided& decided = change.sent.decided;
  if (const std::string_view what = impossible_change(change); !what.empty()) {
    throw UnsupportedError(fmt::format("Slurm cannot {}; cancel it and submit it again", what));
  }
  const JobArguments arguments = job_arguments(change.directives, change.sent, style);
  const bool moves = !change.to_partition.empty() && change.to_partition != change.from_partition;
  Strings fields;
  if (moves) {
    fields.push_back("Partition=" + change.to_partition);
    if (const auto features = arguments.value_of("constraint")) fields.push_back("Features=" + *features);
  }
  if (!change.account.empty()) fields.push_back("Account=" + change.account);
  if (!change.qos.empty()) fields.push_back("QOS=" + change.qos);
  add_edited_fields(change, arguments, fields);
  if (to.time && (moves || to.time != from.time)) fields.push_back("TimeLimit=" + time_limit(*to.time));
  if (!arguments.later_components.empty()) return fields;
  if (decided.any_layout()) add_node_fields(from, to, fields);
  const bool resized = from.cores != to.cores || from.nodes != to.nodes || from.layout != to.layout;
  // If rq did not decide the cores, Slurm raises them by itself. It never lowers them, so rq does.
  if (decided.any_layout() ? resized || moves : to.cores < from.cores) add_core_fields(size, fields);
  const auto memory = change.sent.all_mem ? MemoryRequest{} : memory_request(size, style);
  if (memory && (moves || resized || memory_request(to, style) != memory_request(from, style)) &&
      !arguments.value_of("mem-per-gpu"))
    fields.push_back(fmt::format("MinMemory{}={}", memory->per_core ? "CPU" : "Node", memory->megabytes));
  const bool changes_gpus =
      decided.gpus && (from.gpus != to.gpus || (moves && !change.sent.queue_gpu_type.empty()));
  if (const auto gres = arguments.value_of("gres"); gres && changes_gpus) fields.push_back("Gres=" + *gres);
  if (to.disk != from.disk && (decided.disk || !to.disk))
    fields.push_back(fmt::format("MinTmpDiskNode={}", to.disk.value_or(Bytes{}).in(MiB)));
  return fields;
}

bool is_editable(const std::string& directive, bool removes) {
  const EditableOption* const option = editable_option(Option::from_word(directive).name);
  return option != nullptr && (!removes || option->unset);
}

}  // namespace rq::slurm
