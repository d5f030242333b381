#include "rq/scheduler/pbs/nodes.hpp"

#include <algorithm>

#include <fmt/format.h>

namespace rq::pbs {
namespace {

bool lists(std::string_view list, std::string_view item) {
  return std::ranges::any_of(split_words(list, ", "),
                             [&](auto each) { return equal_ignoring_case(each, item); });
}

}  // namespace

bool node_serves(const Record& node, const Record& queue) {
  if (queue.is_true("hasnodes") ? node.text("queue") != queue.name
                                : node.has("queue") && node.text("queue") != queue.name) {
    return false;
  }
  const std::string_view needed = queue.text("resources_default.neednodes");
  if (!needed.empty() && !is_digit(needed.front()) && !lists(node.text("properties"), needed)) return false;
  return std::ranges::all_of(queue.attributes, [&](const auto& attribute) {
    const auto [group, resource] = split_once(attribute.first, '.');
    const std::string_view wanted = trim(attribute.second);
    if (group != "default_chunk" || wanted.empty() || is_digit(wanted.front())) return true;
    const std::string_view offered = node.text(fmt::format("resources_available.{}", resource));
    return lists(offered.empty() ? "False" : offered, wanted);
  });
}

std::string host_of(const Record& node) {
  return std::string(node.has("resources_available.host") ? node.text("resources_available.host")
                                                          : node.name);
}

bool is_in_service(const Record& node) {
  return !contains_any(node.text("state"), {"down", "offline", "nknown"});
}

NodeShape shape_of(const Record& node, const JobDialect& dialect) {
  if (dialect.product == Product::pbs) {
    return {.gpus = node.count("resources_available." + dialect.gpu_resource).value_or(0),
            .cores = node.count("resources_available.ncpus"),
            .mem = node.size("resources_available.mem")};
  }
  NodeShape shape{.gpus = node.count("gpus").value_or(0), .cores = node.count("np")};
  for (const std::string_view entry : split(node.text("status"), ',')) {
    if (entry.starts_with("physmem=")) shape.mem = to_size(split_once(entry, '=').second);
  }
  return shape;
}

}  // namespace rq::pbs
