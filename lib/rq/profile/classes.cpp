#include "rq/profile/classes.hpp"

#include <algorithm>

#include <fmt/format.h>

namespace rq {

const ComputedKey& key_of(Computed value) {
  using enum Dimension;
  static constexpr std::array<ComputedKey, computed_count> keys{{{"nodes", number},
                                                                 {"tasks", number},
                                                                 {"gpus", number},
                                                                 {"cores_per_task", number},
                                                                 {"cores", number},
                                                                 {"mem_per_core", size},
                                                                 {"mem", size},
                                                                 {"disk", size},
                                                                 {"time", duration}}};
  return keys.at(static_cast<std::size_t>(value));
}

Classes::Pairs Classes::pairs_in(std::string_view text) {
  Pairs pairs;
  for (std::size_t at = 1; at < text.size(); ++at) {
    const std::size_t first = static_cast<unsigned char>(text[at - 1]);
    const std::size_t second = static_cast<unsigned char>(text[at]);
    if (first != '*' && second != '*') pairs[(first * 37 + second) % pairs.size()] = true;
  }
  return pairs;
}

Classes::Classes(std::vector<JobClass> classes) : classes_(std::move(classes)) {
  by_prefix_.reserve(classes_.size());
  for (const JobClass& job_class : classes_) {
    const Glob& glob = job_class.glob;
    const std::string_view rest = std::string_view(glob.pattern()).substr(glob.prefix().size());
    by_prefix_.push_back({by_prefix_.size(), pairs_in(rest.substr(0, rest.find_first_of("?[")))});
  }
  std::ranges::sort(by_prefix_, {}, [&](const Entry& entry) { return prefix_of(entry); });
  for (std::size_t at = 1; at < by_prefix_.size(); ++at) {
    std::optional<std::size_t> shorter = at - 1;
    while (shorter && !prefix_of(by_prefix_[at]).starts_with(prefix_of(by_prefix_[*shorter]))) {
      shorter = by_prefix_[*shorter].shorter;
    }
    by_prefix_[at].shorter = shorter;
  }
}

// Every prefix of the name also starts the last entry that sorts no later than the name.
std::vector<const JobClass*> Classes::matching(std::string_view name) const {
  std::vector<const JobClass*> found;
  const auto after =
      std::ranges::upper_bound(by_prefix_, name, {}, [&](const Entry& e) { return prefix_of(e); });
  if (after == by_prefix_.begin()) return found;
  found.reserve(4);
  const Pairs absent = ~pairs_in(name);
  for (std::optional<std::size_t> at = after - by_prefix_.begin() - 1; at; at = by_prefix_[*at].shorter) {
    if ((by_prefix_[*at].needed & absent).any()) continue;
    const JobClass& candidate = classes_[by_prefix_[*at].position];
    if (candidate.glob.matches(name)) found.push_back(&candidate);
  }
  std::ranges::sort(found);
  return found;
}

std::string canonical_text(const Layer& layer) {
  Strings parts;
  const auto add = [&](std::string_view key, std::string_view value) {
    if (!value.empty()) parts.push_back(fmt::format("{} = {}", key, value));
  };
  for (std::size_t at = 0; at < computed_count; ++at) {
    if (layer.values[at]) add(key_of(static_cast<Computed>(at)).name, layer.values[at]->text());
  }
  if (layer.auto_mem) add("mem", "auto");
  if (layer.auto_time) add("time", "auto");
  if (const auto& parts_overridden = layer.overrides) {
    add("override",
        fmt::format("[{}{}]", parts_overridden->mem ? " mem " : "", parts_overridden->time ? " time " : ""));
  }
  if (layer.exclusive) add("exclusive", *layer.exclusive ? "true" : "false");
  add("gpu_type", layer.gpu_type);
  add("queue", layer.queue);
  add("account", layer.account);
  add("qos", layer.qos);
  add("require", join(layer.require, " "));
  add("prefer", join(layer.prefer, " "));
  add("reject", join(layer.reject, " "));
  for (const auto& [name, value] : layer.env) parts.push_back(fmt::format("env.{} = {}", name, value));
  add("directives", join(layer.directives, " "));
  add("prologue", layer.prologue);
  add("epilogue", layer.epilogue);
  return join(parts, ", ");
}

const Strings& env_placeholders() {
  static const Strings names{"cores",  "gpus",      "nodes",  "mem_mb",
                             "mem_gb", "mem_bytes", "time_s", "input_bytes"};
  return names;
}

}  // namespace rq
