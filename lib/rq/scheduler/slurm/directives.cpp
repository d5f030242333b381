#include "rq/scheduler/slurm/directives.hpp"

#include <algorithm>
#include <array>
#include <map>

#include <fmt/format.h>

#include "rq/base/error.hpp"
#include "rq/scheduler/slurm/options.hpp"
#include "rq/scheduler/slurm/values.hpp"

namespace rq::slurm {
namespace {

constexpr auto refused_options = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"clusters", "sends the job to another cluster, where rq cannot follow it; run rq on that cluster"},
    {"wrap", "replaces the script; give rq-submit the command after --"},
    {"test-only", "submits nothing; use rq-submit --dry-run"},
    {"help", "submits nothing; remove it"},
    {"usage", "submits nothing; remove it"},
    {"version", "submits nothing; remove it"},
    {"uid", "makes the job another user's, and rq follows only yours"},
    {"overcommit", "hides how many cores the job takes; give it to srun instead"},
    {"nodefile", "hides how many nodes the job takes; use --nodelist"},
    {"gpus-per-socket", "hides how many GPUs the job takes; use --gpus-per-node"},
    {"ntasks-per-gpu", "hides how many tasks the job has; use --ntasks with --gpus-per-node"},
    {"tres-per-task", "cannot be counted; use --cpus-per-task and --gpus-per-task"},
});

std::string canonical_name(const std::string& name) {
  if (name == "cluster") return "clusters";
  if (name == "workdir") return "chdir";
  return name == "tasks-per-node" ? "ntasks-per-node" : name;
}

Bytes megabytes_option(std::string_view text) {
  const auto bytes = contains(text, ".") ? std::nullopt : to_bytes(text, MiB);
  if (!bytes) throw InputError("Slurm takes a whole number with K, M, G or T, such as 1500M");
  return bytes->rounded_up_to(MiB);
}

Count count_option(std::string_view text) {
  const auto count = to_count(text);
  if (count.value_or(0) < 1) throw InputError("it needs a whole number from 1 up");
  return *count;
}

Seconds time_option(std::string_view text) {
  const auto span = to_span(text);
  if (span == 0s || text == "-1" || has({"infinite", "unlimited"}, lower_case(text))) {
    throw InputError("a job without a time limit cannot be counted; give one, or remove the option");
  }
  if (!span || *span > max_duration)
    throw InputError("Slurm takes minutes, M:S, H:M:S, D-H, D-H:M or D-H:M:S");
  return std::chrono::ceil<std::chrono::minutes>(*span);
}

// Turns the options of one source into Directives.
class OptionInterpreter {
 public:
  Directives interpret(std::vector<Option> options) && {
    for (std::size_t at = 0; at < options.size(); ++at) {
      options[at].name = canonical_name(options[at].name);
      last_use_[options[at].name] = at;
    }
    for (std::size_t at = 0; at < options.size(); ++at) {
      const Option& option = options[at];
      if (last_use_[option.name] != at) continue;
      try {
        apply(option);
      } catch (const InputError& error) {
        throw InputError(fmt::format("{}: {}: {}", option.place, in_quotes(option.word()), error.what()));
      }
    }
    return std::move(result_);
  }

 private:
  bool given(const std::string& name) const { return last_use_.contains(name); }

  void apply(const Option& option) {
    for (const auto& [name, why] : refused_options) {
      if (name == option.name) throw InputError(fmt::format("it {}", why));
    }
    const std::string value = option.value.value_or("");
    const bool taken = read_cores(option.name, value) || read_memory(option.name, value) ||
                       read_gpus(option.name, value) || read_job(option.name, value);
    if (taken) return;
    count_side_effects(option, value);
    result_.options.push_back(option.word());
  }

  bool read_cores(std::string_view name, std::string_view value) {
    Size& size = result_.size;
    if (name == "cpus-per-task") {
      size.cores_per_task = count_option(value);
    } else if (name == "ntasks") {
      size.tasks = count_option(value);
    } else if (name == "ntasks-per-node") {
      size.tasks_per_node = count_option(value);
    } else if (name == "cpus-per-gpu") {
      size.cores_per_gpu = count_option(value);
    } else if (name == "mincpus") {
      size.cores = count_option(value);
    } else if (name == "nodes") {
      read_nodes(value);
    } else if (name == "exclusive" && (value.empty() || value == "exclusive")) {
      size.exclusive = true;
    } else {
      return false;
    }
    return true;
  }

  void read_nodes(std::string_view value) {
    const auto [low, high] = split_once(value, '-');
    const Count least = count_option(low);
    const Count most = contains(value, "-") ? count_option(high) : least;
    if (most < least) throw InputError("the smaller number comes first");
    result_.size.nodes = most;
    if (least < most) result_.size.min_nodes = least;
  }

  bool read_memory(std::string_view name, std::string_view value) {
    if (name != "mem" && name != "mem-per-cpu" && name != "mem-per-gpu") return false;
    Size& size = result_.size;
    if (size.mem || size.mem_per_core || size.mem_per_gpu || size.all_mem) {
      throw InputError("Slurm takes only one of --mem, --mem-per-cpu and --mem-per-gpu");
    }
    const Bytes bytes = megabytes_option(value);
    if (bytes == Bytes{}) {
      size.all_mem = true;
    } else if (name == "mem") {
      size.mem = bytes;
    } else {
      (name == "mem-per-cpu" ? size.mem_per_core : size.mem_per_gpu) = bytes;
    }
    return true;
  }

  bool read_gpus(std::string_view name, std::string_view value) {
    Size& size = result_.size;
    if (name == "gpus") {
      set_gpus(size.total_gpus, value);
    } else if (name == "gpus-per-node") {
      set_gpus(size.gpus, value);
    } else if (name == "gpus-per-task") {
      set_gpus(size.gpus_per_task, value);
    } else if (name == "gres") {
      read_gres(value);
    } else {
      return false;
    }
    return true;
  }

  void set_gpus(std::optional<Count>& count, std::string_view value) {
    const auto gpus = to_gpus(value);
    if (!gpus) throw InputError("rq counts GPUs of one type, written like 2 or a100:2");
    std::string& type = result_.size.gpu_type;
    if ((count && count != gpus->count) || (!type.empty() && !gpus->type.empty() && type != gpus->type)) {
      throw InputError("it asks for GPUs twice, in different numbers or types; keep one request");
    }
    count = gpus->count;
    if (type.empty()) type = gpus->type;
  }

  void read_gres(std::string_view list) {
    if (equal_ignoring_case(list, "none")) {
      if (!given("gpus-per-node")) result_.size.gpus = 0;
      return;
    }
    Strings rest;
    for (std::string_view item : split_words(list, ",")) {
      if (item.starts_with("gres:") || item.starts_with("gres/")) item.remove_prefix(5);
      if (item == "help") throw InputError("it submits nothing; remove it");
      if (item.substr(0, item.find_first_of(":=")) == "gpu") {
        set_gpus(result_.size.gpus, item == "gpu" ? "1" : item.substr(4));
      } else {
        rest.emplace_back(item);
      }
    }
    if (!rest.empty()) result_.options.push_back("--gres=" + join(rest, ","));
  }

  bool read_job(std::string_view name, const std::string& value) {
    if (name == "time") {
      result_.size.time = time_option(value);
    } else if (name == "tmp") {
      if (const Bytes disk = megabytes_option(value); disk > Bytes{}) result_.size.disk = disk;
    } else if (name == "array") {
      // To Slurm, a throttle of 0 is none.
      result_.array = parse_array(value.ends_with("%0") ? value.substr(0, value.size() - 2) : value);
    } else if (name == "partition") {
      result_.partitions = word_list(value, ",");
    } else if (name == "job-name") {
      result_.name = value;
    } else if (name == "account") {
      result_.account = value;
    } else if (name == "qos") {
      result_.qos = value;
    } else if (name == "output") {
      result_.output = equal_ignoring_case(value, "none") ? "/dev/null" : value;
    } else if (name == "chdir") {
      result_.directory = value;
    } else if (name == "wait") {
      result_.wait = true;
    } else {
      // These only change what sbatch prints and reads, which rq decides.
      return name == "parsable" || name == "quiet" || name == "verbose" || name == "ignore-pbs";
    }
    return true;
  }

  // Options that go on to sbatch but also bear on the size of the job.
  void count_side_effects(const Option& option, const std::string& value) {
    const std::string& name = option.name;
    if (name == "nodelist") {
      count_listed_nodes(value);
    } else if (name == "core-spec" || name == "thread-spec" || (name == "exclusive" && value == "topo")) {
      result_.size.exclusive = true;
    } else if (name == "ntasks-per-socket" && !given("ntasks") && !given("ntasks-per-node")) {
      throw InputError("it hides how many tasks the job has; add --ntasks or --ntasks-per-node");
    } else if (option_named(name) == nullptr) {
      result_.warnings.push_back(fmt::format("{}: rq does not know {}, and passes it to sbatch uncounted",
                                             option.place, in_quotes(option.word())));
    }
  }

  void count_listed_nodes(std::string_view list) {
    const auto hosts = contains(list, "/") ? std::nullopt : expand_hosts(list);
    if (!hosts) throw InputError("rq cannot count these nodes; list them like n[01-04],m2");
    if (hosts->size() > 1 && !given("nodes")) result_.size.nodes = std::ssize(*hosts);
  }

  Directives result_;
  std::map<std::string, std::size_t> last_use_;
};

// The text after the prefix, if the line is a directive.
std::optional<std::string_view> directive_text(std::string_view line) {
  if (line.starts_with("#SBATCH")) return line.substr(7);
  if (line.starts_with("#SLURM ")) return line.substr(6);
  return std::nullopt;
}

}  // namespace

Directives script_directives(std::string_view script) {
  std::vector<DirectiveWord> words;
  // The first line of each kind that looks like a directive and is not obeyed.
  std::map<std::string_view, std::size_t> ignored;
  bool in_header = true;
  for (std::size_t number = 1; !script.empty(); ++number) {
    const auto [line, rest] = split_once(script, '\n');
    script = rest;
    const std::string_view bare = trim(line);
    if (const auto text = directive_text(line); text && in_header) {
      append_words(*text, fmt::format("line {}", number), words);
    } else if (bare.starts_with("#SBATCH ")) {
      ignored.try_emplace(in_header ? "an indented #SBATCH line is ignored, as by sbatch"
                                    : "#SBATCH lines after the first command are ignored, as by sbatch",
                          number);
    } else if (in_header && (line.starts_with("#PBS ") || line.starts_with("#BSUB "))) {
      ignored.try_emplace("#PBS and #BSUB lines are ignored on Slurm; write them as #SBATCH lines", number);
    }
    if (!bare.empty() && bare.front() != '#') in_header = false;
  }
  Directives directives = OptionInterpreter().interpret(parse_options(words));
  for (const auto& [why, number] : ignored)
    directives.warnings.push_back(fmt::format("line {}: {}", number, why));
  return directives;
}

Directives listed_directives(const Strings& directives) {
  std::vector<Option> options;
  for (const std::string& directive : directives) {
    std::vector<DirectiveWord> words;
    append_words(directive_text(directive).value_or(directive), "directive " + in_quotes(directive), words);
    std::ranges::move(parse_options(words), std::back_inserter(options));
  }
  return OptionInterpreter().interpret(std::move(options));
}

Directives environment_directives(const os::Environment& environment) {
  std::vector<Option> options;
  for (const OptionVariable& entry : option_variables()) {
    const auto value = environment.get(entry.variable);
    if (!value) continue;
    Option option{.name = std::string(entry.option), .place = fmt::format("the variable {}", entry.variable)};
    const OptionSpec::Value kind = option_named(entry.option)->value;
    if (kind == OptionSpec::Value::none) {
      const bool is_on =
          value->empty() || equal_ignoring_case(*value, "yes") || to_integer(*value).value_or(0) != 0;
      if (!is_on) continue;
    } else if (!value->empty()) {
      option.value = *value;
    } else if (kind == OptionSpec::Value::required) {
      continue;
    }
    options.push_back(std::move(option));
  }
  return OptionInterpreter().interpret(std::move(options));
}

}  // namespace rq::slurm
