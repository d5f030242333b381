#include "rq/intercept/sbatch/other_schedulers.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "rq/base/shell.hpp"
#include "rq/intercept/sbatch/file_names.hpp"
#include "rq/jobs/output_pattern.hpp"
#include "rq/model/shown_id.hpp"
#include "rq/scheduler/slurm/options.hpp"

namespace rq {
namespace {

// Its meaning is in Directives::size, or rq sees to it by other means, or it asks for what happens anyway.
bool is_translated(const slurm::Option& option) {
  const std::string value = option.value.value_or("");
  if (option.name == "export") return equal_ignoring_case(value, "ALL");
  if (option.name == "gres") {
    return std::ranges::all_of(split(value, ','),
                               [](std::string_view item) { return split_once(item, ':').first == "gpu"; });
  }
  static const Strings names = word_list(
      "chdir comment cpus-per-gpu cpus-per-task error exclusive gpus gpus-per-node gpus-per-task "
      "kill-on-invalid-dep mem "
      "mem-per-cpu mem-per-gpu mincpus nodes ntasks ntasks-per-gpu ntasks-per-node time tmp");
  return has(names, option.name);
}

// The job does the same work without it.
bool can_be_left_out(const slurm::Option& option) {
  static const Strings names = word_list(
      "acctg-freq distribution get-user-env hint mail-type mail-user nice no-kill no-requeue open-mode "
      "oversubscribe "
      "priority profile requeue signal threads-per-core time-min wckey");
  return has(names, option.name);
}

struct SlurmLookalike {
  std::string name;
  std::string error;
  /// What it takes to bring an array's first index up to the scheduler's lowest.
  Count index_shift = 0;

  std::string literal_file(const std::string& pattern, const JobSpec& spec, JobId shown_id,
                           JobId own_shown_id) const {
    std::string filled = with_shown_id(pattern, shown_id, spec.array_index.has_value());
    const std::string own = std::to_string(own_shown_id);
    for (const auto& [letter, value] : std::initializer_list<std::pair<char, std::string>>{
             {'j', own},
             {'J', own},
             {'a', std::to_string(spec.array_index.value_or(4'294'967'294))},
             {'x', name},
             {'u', os::login_name()},
             {'N', "node"},
             {'n', "0"},
             {'t', "0"},
             {'s', "batch"}})
      filled = fill_field(filled, letter, value);
    if (const auto path = literal_path(filled))
      return equal_ignoring_case(*path, "none") ? "/dev/null" : *path;
    throw UnsupportedError("rq cannot fill in the file name " + in_quotes(pattern) +
                           " without Slurm; use plain fields such as %j");
  }

  void operator()(JobSpec& spec, JobId shown_id, JobId own_shown_id) const {
    const std::string output = literal_file(spec.output, spec, shown_id, own_shown_id);
    const std::string error_file = error.empty() ? output : literal_file(error, spec, shown_id, own_shown_id);
    spec.output = spec.array_index ? "" : replace_all(output, "%", "%%");
    spec.own_output = spec.array_index ? output : "";
    const Size& size = spec.request.script;
    spec.prologue = fmt::format(
        "export SLURM_JOB_ID=$((RQ_ID + {})) SLURM_JOB_NAME={} SLURM_SUBMIT_DIR={} "
        "SLURM_JOB_NUM_NODES=$RQ_NODES "
        "SLURM_CPUS_ON_NODE=$RQ_CORES ${{RQ_MEM_MB:+SLURM_MEM_PER_NODE=$RQ_MEM_MB}}",
        shown_id_offset, shell_quote(name), shell_quote(std::filesystem::current_path().string()));
    const std::string tasks = size.tasks ? std::to_string(*size.tasks)
                                         : fmt::format("RQ_NODES * {}", size.tasks_per_node.value_or(1));
    spec.prologue +=
        fmt::format(" SLURM_NTASKS=$(({0})) SLURM_CPUS_PER_TASK=$((RQ_CORES * RQ_NODES / ({0})))", tasks);
    if (spec.array_index) {
      spec.prologue += fmt::format(" SLURM_ARRAY_JOB_ID={} SLURM_ARRAY_TASK_ID=$RQ_INDEX", shown_id);
      *spec.array_index += index_shift;
    }
    if (error_file != output) spec.prologue += "\nexec 2>>" + shell_quote(error_file);
  }
};

}  // namespace

decltype(WorkflowSubmission::name_task) translate_directives(const Site& site, Directives& directives) {
  const std::string& scheduler = site.backend().name;
  const auto leave_out = [&](const std::string& option) {
    site.note(
        fmt::format("sbatch's {} is left out, since it means nothing to {}", printable(option), scheduler));
  };
  for (const std::string& word : directives.options) {
    const slurm::Option option = slurm::Option::from_word(word);
    if (is_translated(option)) continue;
    if (!can_be_left_out(option)) {
      throw UnsupportedError(fmt::format(
          "rq cannot give {} to {}; leave it out, or put that scheduler's own option in the profile",
          in_quotes(word), scheduler));
    }
    leave_out("--" + option.name);
  }
  std::erase_if(directives.partitions, [&](const std::string& partition) {
    const bool is_known = std::ranges::count(site.profile().queues, partition, &Queue::partition) > 0;
    if (!is_known) leave_out("--partition=" + partition);
    return !is_known;
  });
  if (!std::exchange(directives.qos, {}).empty()) leave_out("--qos");
  SlurmLookalike lookalike{directives.name, slurm::last_value(directives.options, "error").value_or("")};
  if (directives.array)
    lookalike.index_shift =
        std::max<Count>(site.scheduler().traits().first_index - directives.array->indices.front(), 0);
  directives.directory = slurm::last_value(directives.options, "chdir").value_or("");
  directives.options.clear();
  directives.size_is_in_options = false;
  directives.asks_for_own_path = false;
  return lookalike;
}

}  // namespace rq
