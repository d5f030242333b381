#include "rq/scheduler/gridengine/dialect.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

namespace rq::gridengine {
namespace {

constexpr std::string_view tag_prefix = "rq-";
constexpr std::size_t token_length = 16;

std::string_view token_in(std::string_view tag) {
  if (!tag.starts_with(tag_prefix) || tag.size() != tag_prefix.size() + token_length) return "";
  tag.remove_prefix(tag_prefix.size());
  return tag.find_first_not_of("0123456789abcdef") == std::string_view::npos ? tag : "";
}

std::string_view full_resource_name(std::string_view name) {
  if (name == "mf") return "mem_free";
  if (name == "vf") return "virtual_free";
  return name == "h" ? "hostname" : name;
}

}  // namespace

Dialect dialect_of(const SiteSettings& site) {
  const std::string memory = site.setting("memory_resource", "h_vmem");
  const std::string verify = site.setting("verify");
  return {.memory_resource = memory == "none" ? "" : memory,
          .memory_per_slot = site.setting("memory_per", "slot") == "slot",
          .gpu_resource = site.setting("gpu_resource"),
          .single_node_pe = site.setting("single_node_pe"),
          .multi_node_pe = site.setting("multi_node_pe"),
          .gpus_per_slot = site.setting("gpus_per") == "slot",
          .token_in_name = site.setting("token_in") == "name",
          .verify = verify.empty() ? std::nullopt : std::optional{verify == "true"}};
}

std::vector<DialectKey> dialect_keys() {
  return {{"memory_resource", {}},           {"memory_per", {"slot", "job"}}, {"gpu_resource", {}},
          {"gpus_per", {"slot", "job"}},     {"single_node_pe", {}},          {"multi_node_pe", {}},
          {"token_in", {"account", "name"}}, {"verify", {"true", "false"}},   {"accounting_file", {}},
          {"run_records", {"true", "false"}}};
}

void add_resources(Resources& resources, std::string_view list) {
  for (const std::string_view item : split_words(list, ", ")) {
    const auto [name, value] = split_once(item, '=');
    resources[std::string(full_resource_name(name))] = contains(item, "=") ? value : "true";
  }
}

std::string format_resources(const Resources& resources) {
  Strings items;
  for (const auto& [name, value] : resources) items.push_back(fmt::format("{}={}", name, value));
  return join(items, ",");
}

std::optional<Bytes> to_memory(std::string_view text) {
  if (text.empty()) return std::nullopt;
  const std::size_t power = std::string_view("KMGT").find(upper_case(text.back())) + 1;
  const double base = text.back() == upper_case(text.back()) ? 1024 : 1000;
  const auto amount = to_real(text.substr(0, text.size() - (power > 0 ? 1 : 0)));
  if (!amount || *amount < 0) return std::nullopt;
  const double bytes = *amount * std::pow(base, static_cast<double>(power));
  if (bytes > static_cast<double>(max_bytes.count())) return std::nullopt;
  return Bytes{round_up(bytes)};
}

std::optional<Seconds> to_time(std::string_view text) {
  const auto parts = split(text, ':');
  if (text.empty() || (parts.size() != 1 && parts.size() != 3)) return std::nullopt;
  Count seconds = 0;
  for (const std::string_view part : parts) {
    const auto value = part.empty() ? 0 : to_integer(part, 0, max_duration.count());
    if (!value) return std::nullopt;
    seconds = seconds * 60 + *value;
  }
  return seconds <= max_duration.count() ? std::optional{Seconds{seconds}} : std::nullopt;
}

std::optional<Instant> to_stamp(std::int64_t stamp) {
  for (int step = 0; step < 2 && stamp > to_epoch(distant_future); ++step) stamp /= 1000;
  return stamp > 0 && stamp < to_epoch(distant_future) ? std::optional{from_epoch(stamp)} : std::nullopt;
}

bool spreads(std::string_view environment, const Dialect& dialect) {
  if (environment.empty() || environment == dialect.single_node_pe) return false;
  const std::string name = lower_case(environment);
  return environment == dialect.multi_node_pe || contains(name, "mpi") || contains(name, "orte");
}

bool is_gpu_resource(std::string_view name, const Dialect& dialect) {
  if (!dialect.gpu_resource.empty()) return name == dialect.gpu_resource;
  return has({"gpu", "gpus", "ngpu", "ngpus", "gpu_card", "num_gpu", "cuda"}, lower_case(name));
}

bool asks_exclusive(const Resources& resources) {
  static const Strings names{"exclusive", "excl", "ex", "exclusive_host", "exclusive_node", "node_exclusive"};
  return std::ranges::any_of(resources, [](const auto& entry) {
    return has(names, lower_case(entry.first)) &&
           has({"true", "t", "1", "yes", "y"}, lower_case(entry.second));
  });
}

std::optional<Count> most_slots_in(std::string_view range) {
  // How Grid Engine itself prints an open end.
  constexpr Count unbounded = 9'999'999;
  Count most = 0;
  for (const std::string_view part : split(range, ',')) {
    const std::string_view ends = split_once(part, ':').first;
    const std::string_view upper = ends.substr(ends.find('-') + 1);
    most = std::max(most, upper.empty() && !ends.empty() ? unbounded : parse_count(upper, 1));
  }
  return most < unbounded ? std::optional{most} : std::nullopt;
}

std::string_view queue_named_in(std::string_view instance) {
  const std::string_view queue = split_once(instance, '@').first;
  return queue == "*" ? "" : queue;
}

Size size_of(const Resources& resources, Count slots, const Dialect& dialect) {
  Size size{.nodes = 1, .cores = slots, .gpus = 0};
  for (const auto& [name, value] : resources) {
    if (name == "h_rt") {
      size.time = to_time(value);
      if (size.time == 0s) size.time.reset();
    } else if (name == dialect.memory_resource) {
      size.mem = to_memory(value);
      if (size.mem == Bytes{}) size.mem.reset();
      if (size.mem && dialect.memory_per_slot) size.mem = *size.mem * slots;
    } else if (is_gpu_resource(name, dialect)) {
      // Some variants name the devices after their number: "2(V100)".
      const double each =
          to_real(split_once(value, '(').first).value_or(lower_case(value) == "false" ? 0 : 1);
      const double gpus = each * static_cast<double>(dialect.gpus_per_slot ? slots : 1);
      size.gpus = round_up(std::clamp(gpus, 0.0, double{max_count}));
    }
  }
  return size;
}

std::string token_tag(std::string_view token) { return fmt::format("{}{}", tag_prefix, token); }

void read_labels(Observation& job, std::string_view name, std::string_view account) {
  const std::size_t dot = name.rfind('.');
  const std::string_view in_name = dot == std::string_view::npos ? "" : token_in(name.substr(dot + 1));
  job.name = in_name.empty() ? name : name.substr(0, dot);
  job.token = in_name.empty() ? token_in(account) : in_name;
}

std::string task_id(std::string_view base_id, std::optional<Count> index) {
  return index ? fmt::format("{}.{}", base_id, *index) : std::string(base_id);
}

}  // namespace rq::gridengine
