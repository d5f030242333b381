#include "rq/model/resources.hpp"

#include <algorithm>
#include <array>

#include "rq/base/strings.hpp"

namespace rq {
namespace {

constexpr std::array origin_names{"", "defaults", "class", "learned", "script", "flag", "retry"};

}  // namespace

const char* name_of(Origin origin) { return origin_names.at(static_cast<std::size_t>(origin)); }

Origin to_origin(std::string_view name) {
  const auto* const found = std::find(origin_names.begin(), origin_names.end(), name);
  return found != origin_names.end() ? static_cast<Origin>(found - origin_names.begin()) : Origin::none;
}

std::string describe(const Grant& grant) {
  Strings parts{counted(grant.cores, "core")};
  if (grant.mem) parts.push_back(readable_bytes(*grant.mem));
  if (grant.gpus > 0)
    parts.push_back(counted(grant.gpus, grant.gpu_type.empty() ? "GPU" : grant.gpu_type + " GPU"));
  if (grant.disk) parts.push_back(readable_bytes(*grant.disk) + " of disk");
  if (grant.nodes > 1) parts.back() += " on each of " + counted(grant.nodes, "node");
  if (grant.layout.tasks.value_or(1) > 1) parts.push_back(counted(*grant.layout.tasks, "task"));
  if (grant.exclusive) parts.emplace_back("exclusive");
  if (grant.time) parts.push_back(format_duration(*grant.time));
  return join(parts, ", ");
}

}  // namespace rq
