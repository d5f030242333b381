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
  std::string text = fmt::format("[queue.{}]\n", toml_key(queue.name));
  const auto line = [&](std::string_view key, std::string_view value) {
    text += fmt::format("{} = {}\n", key, value);
  };
  const auto known = [&](std::string_view key, const auto& value) {
    if (value) line(key, toml_value(*value));
  };
  const auto list = [&](std::string_view key, const Strings& items) {
    if (!items.empty()) line(key, toml_value(items));
  };
  if (queue.partition != queue.name) line("partition", toml_string(queue.partition));
  if (!queue.enabled) line("enabled", "false");
  if (queue.priority != 0) line("priority", toml_value(queue.priority));
  if (queue.is_default) line("default", "true");
  if (queue.preemptible) line("preemptible", "true");
  known("min_cores", queue.cores.min);
  known("max_cores", queue.cores.max);
  known("min_mem", queue.mem.min);
  known("max_mem", queue.mem.max);
  known("min_gpus", queue.gpus.min);
  if (queue.gpus.max != 0) line("max_gpus", toml_value(queue.gpus.max.value_or(max_count)));
  list("gpu_types", queue.gpu_types);
  known("min_disk", queue.disk.min);
  known("max_disk", queue.disk.max);
  known("min_time", queue.time.min);
  known("max_time", queue.time.max);
  known("min_nodes", queue.nodes.min);
  if (queue.nodes.max != 1) line("max_nodes", toml_value(queue.nodes.max.value_or(max_count)));
  known("max_total_cores", queue.max_total_cores);
  known("max_total_mem", queue.max_total_mem);
  known("max_total_gpus", queue.max_total_gpus);
  known("mem_per_core", queue.mem_per_core);
  known("default_mem_per_core", queue.default_mem_per_core);
  known("default_time", queue.default_time);
  if (queue.threads_per_core != 1) line("threads_per_core", toml_value(queue.threads_per_core));
  if (queue.whole_node) line("whole_node", "true");
  if (queue.exclusive) line("exclusive", "true");
  list("clamp", queue.clamp);
  list("unsent", queue.unsent);
  list("tags", queue.tags);
  list("require", queue.require);
  if (!queue.account.empty()) line("account", toml_string(queue.account));
  if (!queue.qos.empty()) line("qos", toml_string(queue.qos));
  list("directives", queue.directives);
  if (!queue.prologue.empty()) line("prologue", toml_string(queue.prologue));
  known("max_per_pass", queue.max_per_pass);
  if (const ChargeRates& rates = queue.charge; rates != ChargeRates{}) {
    line("charge", fmt::format("{{ core = {}, mem_gb = {}, gpu = {}, combine = \"{}\" }}", rates.core,
                               rates.mem_gb, rates.gpu, rates.use_max ? "max" : "sum"));
  }
  return text;
}

}  // namespace rq
