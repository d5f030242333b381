#include "rq/scheduler/slurm/counting.hpp"

#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "rq/base/error.hpp"
#include "rq/os/files.hpp"
#include "rq/plan/layout.hpp"
#include "rq/scheduler/slurm/values.hpp"

namespace rq::slurm {
namespace {

std::string_view without_sign(std::string_view number) {
  return number.substr(number.starts_with('+') ? 1 : 0);
}

// "4", or "2k" for 2048.
std::optional<Count> to_node_count(std::string_view text) {
  if (text.empty() || lower_case(text.back()) != 'k') return to_count(text);
  const auto thousands = to_count(text.substr(0, text.size() - 1));
  return thousands ? std::optional{capped_product(*thousands, 1024)} : std::nullopt;
}

// The least and most nodes in "4", "2-8", "-8", "2-" or a list of choices such as "1,2,4" or "2-16:2". An end
// that is left out is 0.
std::optional<std::pair<Count, Count>> to_node_range(std::string_view text) {
  std::vector<Count> counts;
  for (const std::string_view choice : split(text, ',')) {
    for (const std::string_view end : split(split_once(choice, ':').first, '-')) {
      const auto count = end.empty() && contains(choice, "-") ? 0 : to_node_count(end);
      if (!count) return std::nullopt;
      counts.push_back(*count);
    }
  }
  if (counts.empty()) return std::nullopt;
  if (contains(text, ",")) std::ranges::sort(counts);
  return std::pair{counts.front(), counts.back()};
}

// Of two like options, sbatch obeys the later.
class SizeCounter {
 public:
  SizeCounter(std::span<const Option> options, Strings& notes) : notes_(notes) {
    for (const Option& option : options) latest_[option.name] = &option;
  }

  Size count() && {
    count_nodes();
    size_.tasks = number("ntasks");
    size_.tasks_per_node = number("ntasks-per-node");
    size_.cores_per_task = number("cpus-per-task");
    size_.cores_per_gpu = number("cpus-per-gpu");
    count_memory();
    count_gpus();
    count_tasks_of_gpus();
    count_sockets();
    settle_layout();
    count_time();
    if (const Option* const disk = find("tmp"); disk != nullptr && megabytes(*disk) > Bytes{})
      size_.disk = megabytes(*disk);
    if (const Option* const whole = find("exclusive"))
      size_.exclusive = size_.exclusive || has({"", "exclusive", "topo"}, whole->value.value_or(""));
    size_.exclusive = size_.exclusive || find("core-spec") != nullptr || find("thread-spec") != nullptr;
    size_.one_thread_per_core = has({"nomultithread", "compute_bound"}, std::string(text("hint"))) ||
                                text("threads-per-core") == "1" ||
                                (text("ntasks-per-core") == "1" && !size_.cores_per_task);
    return std::move(size_);
  }

 private:
  const Option* find(std::string_view name) const {
    const auto found = latest_.find(name);
    return found != latest_.end() ? found->second : nullptr;
  }

  std::string_view text(std::string_view name) const {
    const Option* const option = find(name);
    return option != nullptr && option->value ? std::string_view(*option->value) : "";
  }

  std::optional<Count> number(std::string_view name) const {
    const Option* const option = find(name);
    if (option == nullptr) return std::nullopt;
    const auto count = to_count(without_sign(text(name)));
    if (count.value_or(0) < 1) option->refuse("it needs a whole number from 1 up");
    return count;
  }

  static Bytes megabytes(const Option& option) {
    const std::string value = option.value.value_or("");
    const auto bytes = contains(value, ".") ? std::nullopt : to_bytes(without_sign(value), MiB);
    if (!bytes) option.refuse("Slurm takes a whole number with K, M, G or T, such as 1500M");
    return bytes->rounded_up_to(MiB);
  }

  void note(std::string_view name, std::string_view counted_as) {
    const Option& option = *find(name);
    notes_.push_back(fmt::format("{}: {} is counted as {} until the job starts", option.place,
                                 in_quotes(option.word()), counted_as));
  }

  void count_nodes() {
    if (const Option* const nodes = find("nodes")) {
      const auto range = to_node_range(text("nodes"));
      if (!range) nodes->refuse("Slurm takes a number of nodes, or a range such as 2-4");
      const auto [least, most] = *range;
      if (most > 0 && most < least) nodes->refuse("the smaller number comes first");
      size_.nodes = std::max<Count>({least, most, 1});
      if (std::max<Count>(least, 1) < size_.nodes) size_.min_nodes = std::max<Count>(least, 1);
      return;
    }
    for (const std::string_view name : {"nodelist", "nodefile"}) {
      if (find(name) == nullptr) continue;
      const std::string list(text(name));
      const bool is_file = name == "nodefile" || contains(list, "/");
      auto hosts =
          expand_hosts(is_file ? join(word_list(os::read_file(list).value_or(""), ", \t\r\n"), ",") : list)
              .value_or(Strings{});
      std::ranges::sort(hosts);
      const Count distinct = std::unique(hosts.begin(), hosts.end()) - hosts.begin();
      if (distinct == 0) note(name, "one node");
      if (distinct > 1) size_.nodes = distinct;
    }
  }

  void count_memory() {
    const Option* stated = nullptr;
    for (const auto& [name, part] : {std::pair{"mem", &Size::mem},
                                     {"mem-per-cpu", &Size::mem_per_core},
                                     {"mem-per-gpu", &Size::mem_per_gpu}}) {
      const Option* const option = find(name);
      if (option == nullptr) continue;
      if (std::exchange(stated, option) != nullptr)
        option->refuse("Slurm takes only one of --mem, --mem-per-cpu and --mem-per-gpu");
      const Bytes bytes = megabytes(*option);
      size_.all_mem = bytes == Bytes{};
      if (!size_.all_mem) size_.*part = bytes;
    }
  }

  // GPUs of several types add up, and have no one type.
  void add_gpus(std::optional<Count>& part, const std::vector<Gpus>& all) {
    if (all.empty()) return;
    Count sum = 0;
    for (const Gpus& gpus : all) {
      sum = std::min(sum + gpus.count, max_count);
      if (!gpus.type.empty() && !has(gpu_types_, gpus.type)) gpu_types_.push_back(gpus.type);
    }
    part = std::max(part.value_or(0), sum);
  }

  std::vector<Gpus> listed_gpus(std::string_view name) const {
    std::vector<Gpus> all;
    for (const std::string_view item : split_words(text(name), ",")) {
      auto gpus = to_gpus(item);
      if (!gpus) find(name)->refuse("write GPUs like 2 or a100:2");
      all.push_back(std::move(*gpus));
    }
    return all;
  }

  void count_gpus() {
    add_gpus(size_.total_gpus, listed_gpus("gpus"));
    add_gpus(size_.gpus, listed_gpus("gpus-per-node"));
    add_gpus(size_.gpus, gpus_in(text("gres")));
    add_gpus(size_.gpus_per_task, listed_gpus("gpus-per-task"));
    add_gpus(size_.gpus_per_task, gpus_in(text("tres-per-task")));
    for (const std::string_view item : split_words(text("tres-per-task"), ",")) {
      if (item.starts_with("cpu=") || item.starts_with("cpu:"))
        size_.cores_per_task = std::max(size_.cores_per_task, to_integer(item.substr(4), 1, max_count));
    }
    std::optional<Count> per_socket;
    add_gpus(per_socket, listed_gpus("gpus-per-socket"));
    if (per_socket) {
      // Slurm insists on --sockets-per-node beside it.
      size_.gpus = std::max(size_.gpus.value_or(0),
                            capped_product(*per_socket, least("sockets-per-node").value_or(1)));
      note("gpus-per-socket", counted(*size_.gpus, "GPU") + " a node");
    }
    if (!size_.gpus && equal_ignoring_case(text("gres"), "none")) size_.gpus = 0;
    if (gpu_types_.size() == 1) size_.gpu_type = gpu_types_.front();
  }

  // Slurm works out whichever of nodes, tasks and GPUs is left out.
  void count_tasks_of_gpus() {
    if (size_.total_gpus > 0 && size_.gpus > 0 && !size_.nodes)
      size_.nodes = ceil_div(*size_.total_gpus, *size_.gpus);
    if (size_.total_gpus > 0 && size_.gpus_per_task > 0 && !size_.tasks)
      size_.tasks = ceil_div(*size_.total_gpus, *size_.gpus_per_task);
    if (size_.gpus > 0 && size_.gpus_per_task > 0 && !size_.tasks && !size_.tasks_per_node)
      size_.tasks_per_node = ceil_div(*size_.gpus, *size_.gpus_per_task);
    const auto each = number("ntasks-per-gpu");
    if (!each) return;
    if (size_.total_gpus > 0) {
      size_.tasks = std::max(size_.tasks.value_or(0), capped_product(*size_.total_gpus, *each));
    } else if (size_.gpus > 0) {
      size_.tasks_per_node = capped_product(*size_.gpus, *each);
    } else if (size_.tasks) {
      size_.total_gpus = ceil_div(*size_.tasks, *each);
    }
  }

  // The lower end of an option's "2" or "2-4".
  std::optional<Count> least(std::string_view name) const {
    return to_integer(split_once(text(name), '-').first, 1, max_count);
  }

  // Without a number of tasks, the shape of node that a job names sets it. --ntasks-per-socket only spreads
  // them.
  void count_sockets() {
    if (size_.tasks || size_.tasks_per_node) return;
    Count cores = 1;
    for (const std::string_view name : {"sockets-per-node", "cores-per-socket", "threads-per-core"})
      cores = capped_product(cores, least(name).value_or(1));
    for (const std::string_view part : split(text("extra-node-info"), ':'))
      cores = capped_product(cores, to_integer(split_once(part, '-').first, 1, max_count).value_or(1));
    if (cores > 1) size_.tasks_per_node = cores;
  }

  void settle_layout() {
    // With --overcommit, the tasks on a node share the CPUs of one task.
    if (find("overcommit") != nullptr) {
      if (size_.tasks && size_.tasks_per_node && !size_.nodes)
        size_.nodes = ceil_div(*size_.tasks, *size_.tasks_per_node);
      if (size_.gpus_per_task) return;
      size_.tasks.reset();
      size_.tasks_per_node.reset();
    }
    // If the tasks do not fit on the nodes, rq counts them all, and leaves it to Slurm to refuse the job.
    if (size_.tasks && size_.nodes && size_.tasks_per_node &&
        capped_product(*size_.nodes, *size_.tasks_per_node) < *size_.tasks)
      size_.tasks_per_node.reset();
    // --mincpus matters only where the tasks would take fewer cores of a node.
    if (const auto cores = number("mincpus"); cores > rq::per_node(size_).cores) size_.cores = cores;
  }

  void count_time() {
    if (const auto least = to_span(text("time-min")); least > 0s && least <= max_duration)
      size_.min_time = least;
    const Option* const time = find("time");
    if (time == nullptr) return;
    // Slurm reads "1-" as one day.
    const auto span = to_span(fmt::format("{}{}", text("time"), text("time").ends_with('-') ? "0" : ""));
    size_.all_time = span == 0s || has({"-1", "infinite", "unlimited"}, lower_case(text("time")));
    if (size_.all_time) return note("time", "the longest time of its queue");
    if (!span || *span > max_duration) time->refuse("Slurm takes minutes, M:S, H:M:S, D-H, D-H:M or D-H:M:S");
    size_.time = std::chrono::ceil<std::chrono::minutes>(*span);
  }

  Strings& notes_;
  std::map<std::string_view, const Option*> latest_;
  Strings gpu_types_;
  Size size_;
};

std::string partition_of(std::span<const Option> options) {
  std::string partition;
  for (const Option& option : options) {
    if (option.name == "partition") partition = option.value.value_or("");
  }
  return partition;
}

}  // namespace

Size counted_size(std::span<const Option> options, Strings& notes) {
  return SizeCounter(options, notes).count();
}

Size counted_size_of_all(std::span<const std::vector<Option>> components, Strings& notes) {
  Size all{.nodes = 1, .cores = 1, .total_cores = 0, .total_mem = Bytes{}};
  Count all_nodes = 0;
  for (const std::vector<Option>& options : components) {
    const Size size = counted_size(options, notes);
    Grant part = rq::per_node(size);
    all.total_cores = std::min(*all.total_cores + part.total_cores(), max_count);
    const Count gpus = size.total_gpus.value_or(part.total_gpus());
    if (gpus > 0) all.total_gpus = std::min(all.total_gpus.value_or(0) + gpus, max_count);
    const auto mem = part.total_mem();
    all.total_mem =
        all.total_mem && mem ? std::optional{std::min(*all.total_mem + *mem, max_bytes)} : std::nullopt;
    all.time = std::max(all.time, size.time);
    all.all_time = all.all_time || size.all_time;
    all.exclusive = all.exclusive || size.exclusive || size.all_mem;
    all_nodes = std::min(all_nodes + part.nodes, max_count);

    // The job is planned into its first component's queue, which need not suit a component that goes
    // elsewhere.
    if (partition_of(options) != partition_of(components.front())) continue;
    if (part.layout.free_nodes)
      part = rq::per_node({.cores_per_task = size.cores_per_task,
                           .mem = size.mem,
                           .mem_per_core = size.mem_per_core,
                           .gpus = size.gpus ? size.gpus : size.gpus_per_task});
    all.nodes = std::max(*all.nodes, part.nodes);
    all.cores = std::max(*all.cores, part.cores);
    all.mem = std::max(all.mem, part.mem);
    all.gpus = std::max(all.gpus.value_or(0), part.gpus);
  }
  if (all.exclusive) all.nodes = all_nodes;
  if (all.all_time) all.time.reset();
  notes.push_back(
      fmt::format("a heterogeneous job is counted as the sum of its {}, in the queue of the first",
                  counted(std::ssize(components), "component")));
  return all;
}

Strings needed_features(std::string_view constraint) {
  // Counts, brackets and mixed operators speak of some of the nodes, or are read differently by each release.
  if (constraint.find_first_of("*[(!") != std::string_view::npos) return {};
  const std::string text = replace_all(constraint, ",", "&");
  return contains(text, "&") && contains(text, "|") ? Strings{} : word_list(text, "|");
}

}  // namespace rq::slurm
