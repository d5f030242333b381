#include "rq/scheduler/gridengine/resizing.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "rq/base/error.hpp"
#include "rq/base/shell.hpp"

namespace rq::gridengine {
namespace {

Resources written_resources(const Strings& directives) {
  Resources resources;
  for (const std::string& list : values_of(directives, "-l")) add_resources(resources, list);
  return resources;
}

Count slots_for(const Grant& size) {
  const TaskLayout& layout = size.layout;
  return layout.tasks ? capped_product(*layout.tasks, layout.cores_per_task.value_or(1)) : size.total_cores();
}

Resources decided_resources(const SentSize& sent, const Dialect& dialect) {
  const Grant& size = sent.size;
  const Count slots = slots_for(size);
  Resources resources;
  if (sent.decided.time && size.time) resources["h_rt"] = std::to_string(size.time->count());
  if (sent.decided.mem && size.mem && !dialect.memory_resource.empty()) {
    const Bytes per_slot =
        size.mem_per_core.value_or(Bytes{ceil_div(size.mem->count(), std::min(size.cores, slots))});
    const Count mebibytes = (dialect.memory_per_slot ? per_slot : *size.mem).in(MiB);
    resources[dialect.memory_resource] = fmt::format("{}M", mebibytes);
  }
  if (!sets_gpus(sent, dialect)) return resources;
  // Rounded down, so that the slots' shares never add up to more than the GPUs.
  const double share =
      std::floor(1e6 * static_cast<double>(size.total_gpus()) / static_cast<double>(slots)) / 1e6;
  resources[dialect.gpu_resource] =
      dialect.gpus_per_slot ? fmt::format("{}", share) : std::to_string(size.gpus);
  return resources;
}

void check_gpu_type(const Strings& directives, const Dialect& dialect) {
  const auto may_pick_a_type = [&](const auto& entry) {
    return entry.first != "h_rt" && entry.first != dialect.memory_resource &&
           !is_gpu_resource(entry.first, dialect);
  };
  const auto names_hosts = [](const std::string& list) { return contains(list, "@"); };
  if (std::ranges::any_of(written_resources(directives), may_pick_a_type) ||
      std::ranges::any_of(values_of(directives, "-q"), names_hosts))
    return;
  throw UnsupportedError(
      "Grid Engine has no standard way to ask for a type of GPU; name the site's resource for it in the "
      "queue's directives, as in \"-l gpu_type=a100\"");
}

}  // namespace

Strings values_of(const Strings& directives, std::string_view option) {
  Strings values;
  for (const std::string& directive : directives) {
    const Strings words = split_shell_words(directive);
    if (words.size() > 1 && words[0] == option) values.push_back(words[1]);
  }
  return values;
}

bool asks_for_host_size(const SentSize& sent, const Strings& directives) {
  return sent.decided.exclusive && !asks_exclusive(written_resources(directives));
}

SentSize size_to_ask(const Submission& submission) {
  const SentSize& sent = submission.sent;
  if (!asks_for_host_size(sent, submission.directives)) return sent;
  SentSize whole{.size = submission.grant, .decided = sent.decided};
  whole.size.layout = {};
  whole.size.time = sent.size.time;
  whole.decided.cores = whole.decided.mem = true;
  // With all of a host's slots, nobody else can use its GPUs.
  whole.size.gpus = sent.size.gpus > 0 ? whole.size.gpus : 0;
  whole.decided.gpus = sent.decided.gpus || sent.size.gpus > 0;
  return whole;
}

bool sets_gpus(const SentSize& sent, const Dialect& dialect) {
  // A share for each slot has to follow their number.
  return sent.size.gpus > 0 && (sent.decided.gpus || (dialect.gpus_per_slot && sent.decided.any_layout()));
}

Strings resource_lists(const Strings& directives, const SentSize& sent, const Dialect& dialect) {
  if (sent.decided.gpu_type) check_gpu_type(directives, dialect);
  const Resources decided = decided_resources(sent, dialect);
  const auto is_replaced = [&](std::string_view item) {
    Resources one;
    add_resources(one, item);
    const std::string& name = one.begin()->first;
    return decided.contains(name) || (sent.decided.gpus && is_gpu_resource(name, dialect));
  };
  Strings lists;
  for (const std::string& list : values_of(directives, "-l")) {
    auto items = split_words(list, ", ");
    const bool is_whole = std::erase_if(items, is_replaced) == 0;
    if (!items.empty()) lists.push_back(is_whole ? list : join(items, ","));
  }
  if (!decided.empty()) lists.push_back(format_resources(decided));
  return lists;
}

std::string named_environment(const Strings& directives) {
  const Strings names = values_of(directives, "-pe");
  return names.empty() ? "" : names.back();
}

Strings parallel_option(const Strings& directives, const SentSize& sent, const std::string& environment) {
  if (environment.empty()) return {};
  std::string slots = std::to_string(slots_for(sent.size));
  for (const std::string& directive : directives) {
    const Strings words = split_shell_words(directive);
    if (words.size() > 2 && words[0] == "-pe" && !sent.decided.any_layout()) slots = words[2];
  }
  return {"-pe", environment, slots};
}

std::string queue_list(const Strings& directives, std::string_view partitions) {
  const Strings written = word_list(join(values_of(directives, "-q"), ","), ", ");
  if (partitions.empty()) return join(written, ",");
  Strings instances;
  for (const std::string_view queue : split_words(partitions, ",")) {
    const std::size_t before = instances.size();
    const bool on_any_host = has(written, queue);
    for (const std::string& item : written) {
      const std::string_view named = queue_named_in(item);
      const std::string_view hosts = split_once(item, '@').second;
      if (!hosts.empty() && (named.empty() || (named == queue && !on_any_host)))
        instances.push_back(fmt::format("{}@{}", queue, hosts));
    }
    if (instances.size() == before) instances.emplace_back(queue);
  }
  return join(instances, ",");
}

}  // namespace rq::gridengine
