#include "rq/scheduler/slurm/arguments.hpp"

#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "rq/base/shell.hpp"
#include "rq/scheduler/slurm/values.hpp"

namespace rq::slurm {
namespace {

using Options = std::vector<Option>;

void drop(Options& options, const Strings& names) {
  std::erase_if(options, [&](const Option& option) { return has(names, option.name); });
}

// Drops items from the comma-separated lists of the named options, and any option that is left empty.
template <typename Test>
void drop_items(Options& options, const Strings& names, Test is_dropped) {
  for (Option& option : options) {
    if (!has(names, option.name)) continue;
    Strings items = word_list(option.value.value_or(""), ",");
    std::erase_if(items, is_dropped);
    option.value = join(items, ",");
  }
  std::erase_if(options,
                [&](const Option& option) { return has(names, option.name) && option.value->empty(); });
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

// A later list replaces the items of the same kind in an earlier one.
std::string all_gres(const Strings& lists) {
  std::map<std::string, Strings> by_kind;
  for (const std::string& list : lists) {
    std::map<std::string, Strings> later;
    for (const std::string& item : word_list(list, ","))
      later[gpu_count(item) ? "gpu" : std::string(split_once(item, ':').first)].push_back(item);
    if (later.erase("none") > 0) by_kind.erase("gpu");
    later.merge(by_kind);
    by_kind = std::move(later);
  }
  Strings items;
  for (const auto& [kind, alike] : by_kind) items = concat(items, alike);
  return items.empty() ? "none" : join(items, ",");
}

// sbatch obeys only the last of these, and the queue's, the user's and rq's must all hold.
template <typename Combine>
void combine(Options& options, const std::string& name, Combine combined) {
  Strings values;
  for (const Option& option : options) {
    if (option.name == name && !option.value.value_or("").empty() && !has(values, *option.value))
      values.push_back(*option.value);
  }
  if (values.size() < 2) return;
  drop(options, {name});
  options.push_back({name, combined(values)});
}

// sbatch refuses two kinds of memory option on one command line, although a flag may override a script's.
void keep_last_kind_of_memory(Options& options) {
  const auto is_memory = [](const Option& option) {
    return has({"mem", "mem-per-cpu", "mem-per-gpu"}, option.name);
  };
  const auto last = std::find_if(options.rbegin(), options.rend(), is_memory);
  if (last == options.rend()) return;
  std::erase_if(options, [&, kind = last->name](const Option& option) {
    return is_memory(option) && option.name != kind;
  });
}

void replace(Options& options, const Strings& names, std::optional<std::string> value) {
  drop(options, names);
  if (value) options.push_back({names.front(), std::move(value)});
}

std::optional<std::string> count_text(std::optional<Count> count) {
  return count ? std::optional{std::to_string(*count)} : std::nullopt;
}

void state_layout(Options& options, const SentSize& sent) {
  const Grant& size = sent.size;
  const TaskLayout& layout = size.layout;
  if (sent.decided.nodes)
    replace(options, {"nodes"},
            fmt::format("{}{}", layout.min_nodes ? fmt::format("{}-", *layout.min_nodes) : "", size.nodes));
  if (sent.decided.tasks) replace(options, {"ntasks"}, count_text(layout.tasks));
  if (sent.decided.tasks_per_node) replace(options, {"ntasks-per-node"}, count_text(layout.tasks_per_node));
  if (!sent.decided.cores) return;
  drop_items(options, {"tres-per-task"}, [](const std::string& item) { return item.starts_with("cpu"); });
  replace(options, {"cpus-per-task", "cpus-per-gpu", "mincpus"}, count_text(cores_of_a_task(size)));
}

void state_memory(Options& options, const SentSize& sent, MemoryStyle style) {
  drop(options, {"mem", "mem-per-cpu", "mem-per-gpu"});
  if (sent.all_mem && style == MemoryStyle::per_node) {
    options.push_back({"mem", "0"});
  } else if (const auto memory = memory_request(sent.size, style)) {
    options.push_back({memory->per_core ? "mem-per-cpu" : "mem", fmt::format("{}M", memory->megabytes)});
  }
}

std::string typed(const std::string& type, Count count) {
  return fmt::format("{}{}{}", type, type.empty() ? "" : ":", count);
}

const Strings& gpu_counting_options() {
  static const Strings names{"gpus", "gpus-per-node", "gpus-per-socket", "gpus-per-task"};
  return names;
}

void state_gpus(Options& options, const Grant& size, const std::string& type) {
  drop(options, gpu_counting_options());
  drop_items(options, {"gres", "tres-per-task"},
             [](const std::string& item) { return gpu_count(item) || item == "none"; });
  if (size.gpus == 0) return drop(options, {"cpus-per-gpu", "mem-per-gpu", "ntasks-per-gpu"});
  if (size.layout.has_tasks() && size.layout.gpus_per_task > 0) {
    options.push_back({"gpus-per-task", typed(type, *size.layout.gpus_per_task)});
  } else {
    options.push_back({"gres", "gpu:" + typed(type, size.gpus)});
  }
}

// The type goes into the user's own GPU options, since each of them also sets a variable in the job.
void state_gpu_type(Options& options, const std::string& type) {
  for (Option& option : options) {
    const bool is_bare = has(gpu_counting_options(), option.name);
    if (!is_bare && option.name != "gres" && option.name != "tres-per-task") continue;
    Strings items = word_list(option.value.value_or(""), ",");
    for (std::string& item : items) {
      const auto count = gpu_count(is_bare ? "gpu:" + item : item);
      if (count > 0)
        item = (is_bare ? "" : option.name == "gres" ? "gpu:" : "gres/gpu:") + typed(type, *count);
    }
    option.value = join(items, ",");
  }
}

}  // namespace

std::optional<std::string> JobArguments::value_of(std::string_view name) const {
  const auto last = std::find_if(options.rbegin(), options.rend(),
                                 [&](const Option& option) { return option.name == name; });
  return last != options.rend() ? last->value : std::nullopt;
}

JobArguments job_arguments(const Strings& directives, const SentSize& sent, MemoryStyle style) {
  const Decided& decided = sent.decided;
  const Grant& size = sent.size;
  JobArguments arguments;
  Options& options = arguments.options;
  for (const std::string& directive : directives) {
    if (directive.starts_with("--")) {
      options.push_back(Option::from_word(directive));
      continue;
    }
    // A component takes over the time limit of the one before it.
    for (std::string& word : split_shell_words(directive)) {
      if (!decided.time || !word.starts_with("--time="))
        arguments.later_components.push_back(std::move(word));
    }
  }
  keep_last_kind_of_memory(options);
  state_layout(options, sent);
  const bool site_refuses_mem = style == MemoryStyle::per_core && arguments.value_of("mem") &&
                                !sent.all_mem && arguments.later_components.empty();
  if (decided.mem || site_refuses_mem) state_memory(options, sent, style);
  if (decided.disk)
    replace(options, {"tmp"},
            size.disk ? std::optional{fmt::format("{}M", size.disk->in(MiB))} : std::nullopt);
  if (decided.time && size.time) replace(options, {"time"}, time_limit(*size.time));
  if (decided.exclusive) {
    drop(options, {"exclusive", "oversubscribe"});
    options.push_back({"exclusive"});
  }
  const std::string& type = size.gpu_type.empty() ? sent.queue_gpu_type : size.gpu_type;
  if (decided.gpus) {
    state_gpus(options, size, type);
  } else if (decided.gpu_type || !sent.queue_gpu_type.empty()) {
    state_gpu_type(options, type);
  }
  combine(options, "gres", all_gres);
  combine(options, "constraint", all_constraints);
  return arguments;
}

std::optional<MemoryRequest> memory_request(const Grant& size, MemoryStyle style) {
  if (size.mem_per_core) return MemoryRequest{true, std::max<Count>(size.mem_per_core->in(MiB), 1)};
  if (!size.mem) return std::nullopt;
  const Count megabytes = std::max<Count>(size.mem->in(MiB), 1);
  if (style == MemoryStyle::per_node) return MemoryRequest{false, megabytes};
  return MemoryRequest{true, ceil_div(megabytes, std::max<Count>(size.cores, 1))};
}

std::string time_limit(Seconds time) {
  return format_clock_duration(std::max(std::chrono::ceil<std::chrono::minutes>(time), 1min));
}

Count cores_of_a_task(const Grant& size) {
  return size.layout.has_tasks() ? size.layout.cores_per_task.value_or(1) : size.cores;
}

}  // namespace rq::slurm
