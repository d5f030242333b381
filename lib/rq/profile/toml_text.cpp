#include "rq/profile/toml_text.hpp"

#include <algorithm>

#include <fmt/format.h>

namespace rq {
namespace {

std::string toml_value(Count count) { return std::to_string(count); }
std::string toml_value(Bytes bytes) { return toml_string(format_bytes(bytes)); }
std::string toml_value(Seconds duration) { return toml_string(format_duration(duration)); }

std::string toml_value(const Strings& items) {
  Strings quoted;
  for (const std::string& item : items) quoted.push_back(toml_string(item));
  return "[" + join(quoted, ", ") + "]";
}

// Each way of adding a key leaves it out if it says nothing.
struct TableText {
  std::string text;

  void line(std::string_view key, std::string_view value) { text += fmt::format("{} = {}\n", key, value); }
  template <typename T>
  void known(std::string_view key, const std::optional<T>& value) {
    if (value) line(key, toml_value(*value));
  }
  void list(std::string_view key, const Strings& items) {
    if (!items.empty()) line(key, toml_value(items));
  }
  void word(std::string_view key, std::string_view value) {
    if (!value.empty()) line(key, toml_string(value));
  }
  void flag(std::string_view key, bool is_set) {
    if (is_set) line(key, "true");
  }
};

}  // namespace

std::string toml_string(std::string_view text) {
  std::string quoted = "\"";
  while (!text.empty()) {
    const std::size_t length = utf8_length(text);
    const auto byte = static_cast<unsigned char>(text[0]);
    if (length == 0 || byte < 0x20 || byte == 0x7F) {
      quoted += fmt::format("\\u{:04x}", byte);
    } else {
      if (byte == '"' || byte == '\\') quoted += '\\';
      quoted += text.substr(0, length);
    }
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return quoted + "\"";
}

std::string toml_key(std::string_view name) {
  return !name.empty() && all_alphanumeric(name, "_-") ? std::string(name) : toml_string(name);
}

std::string toml_comment(std::string_view text) { return "# " + printable(text) + "\n"; }

std::string toml_table(const Queue& queue) {
  TableText table{fmt::format("[queue.{}]\n", toml_key(queue.name))};
  if (queue.partition != queue.name) table.line("partition", toml_string(queue.partition));
  if (!queue.enabled) table.line("enabled", "false");
  if (queue.priority != 0) table.line("priority", toml_value(queue.priority));
  table.flag("default", queue.is_default);
  table.flag("preemptible", queue.preemptible);
  table.flag("hidden", queue.hidden);
  table.known("min_cores", queue.cores.min);
  table.known("max_cores", queue.cores.max);
  table.known("min_mem", queue.mem.min);
  table.known("max_mem", queue.mem.max);
  table.known("min_gpus", queue.gpus.min);
  if (queue.gpus.max != 0) table.line("max_gpus", toml_value(queue.gpus.max.value_or(max_count)));
  table.list("gpu_types", queue.gpu_types);
  table.known("min_disk", queue.disk.min);
  table.known("max_disk", queue.disk.max);
  table.known("min_time", queue.time.min);
  table.known("max_time", queue.time.max);
  table.known("min_nodes", queue.nodes.min);
  if (queue.nodes.max != 1) table.line("max_nodes", toml_value(queue.nodes.max.value_or(max_count)));
  table.known("max_total_cores", queue.max_total_cores);
  table.known("max_total_mem", queue.max_total_mem);
  table.known("max_total_gpus", queue.max_total_gpus);
  table.known("mem_per_core", queue.mem_per_core);
  table.known("default_mem_per_core", queue.default_mem_per_core);
  table.known("default_cores_per_gpu", queue.default_cores_per_gpu);
  table.known("default_time", queue.default_time);
  if (queue.threads_per_core != 1) table.line("threads_per_core", toml_value(queue.threads_per_core));
  table.flag("smaller_nodes", queue.has_smaller_nodes);
  table.flag("whole_node", queue.whole_node);
  table.flag("exclusive", queue.exclusive);
  table.list("clamp", queue.clamp);
  table.list("unsent", queue.unsent);
  table.list("tags", queue.tags);
  table.list("features", queue.features);
  table.list("require", queue.require);
  table.word("account", queue.account);
  table.word("qos", queue.qos);
  table.list("directives", queue.directives);
  table.word("prologue", queue.prologue);
  table.word("epilogue", queue.epilogue);
  table.known("max_per_pass", queue.max_per_pass);
  if (const ChargeRates& rates = queue.charge; rates != ChargeRates{}) {
    table.line("charge", fmt::format("{{ core = {}, mem_gb = {}, gpu = {}, combine = \"{}\" }}", rates.core,
                                     rates.mem_gb, rates.gpu, rates.use_max ? "max" : "sum"));
  }
  return table.text;
}

std::string toml_table(const Policy& policy) {
  TableText table{"[[policy]]\n"};
  table.word("name", policy.name);
  table.list("partition", policy.scope.partitions);
  table.list("account", policy.scope.accounts);
  table.list("qos", policy.scope.qos);
  table.word("gpu_type", policy.gpu_type);
  table.word("default_account", policy.default_account);
  table.word("default_qos", policy.default_qos);
  table.list("lifts", policy.lifts);
  table.flag("closed", policy.closed);
  table.known("max_time", policy.max_time);
  table.known("min_nodes", policy.nodes.min);
  table.known("max_nodes", policy.nodes.max);
  table.known("min_total_cores", policy.total_cores.min);
  table.known("max_total_cores", policy.total_cores.max);
  table.known("min_total_mem", policy.total_mem.min);
  table.known("max_total_mem", policy.total_mem.max);
  table.known("min_total_gpus", policy.total_gpus.min);
  table.known("max_total_gpus", policy.total_gpus.max);
  table.known("max_cores", policy.max_cores);
  table.known("max_mem", policy.max_mem);
  table.known("max_gpus", policy.max_gpus);
  table.flag("checked", policy.checked);
  return table.text;
}

std::string toml_table(const Limit& limit) {
  TableText table{"[[limit]]\n"};
  table.word("name", limit.name);
  table.list("partition", limit.terms.partitions);
  if (limit.account) table.word("account", limit.account->pattern());
  table.list("qos", limit.terms.qos);
  table.line(name_of(limit.measure), format_amount(limit.measure, limit.allowed));
  return table.text;
}

}  // namespace rq
