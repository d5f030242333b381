#include "rq/model/resources.hpp"

#include "rq/base/strings.hpp"

namespace rq {

std::string describe(const Grant& grant) {
  Strings parts{counted(grant.cores, "core")};
  if (grant.mem) parts.push_back(format_bytes(*grant.mem));
  if (grant.gpus > 0)
    parts.push_back(counted(grant.gpus, grant.gpu_type.empty() ? "GPU" : grant.gpu_type + " GPU"));
  if (grant.disk) parts.push_back(format_bytes(*grant.disk) + " of disk");
  if (grant.nodes > 1) parts.back() += " on each of " + counted(grant.nodes, "node");
  if (grant.layout.tasks.value_or(1) > 1) parts.push_back(counted(*grant.layout.tasks, "task"));
  if (grant.exclusive) parts.emplace_back("exclusive");
  if (grant.time) parts.push_back(format_duration(*grant.time));
  return join(parts, ", ");
}

}  // namespace rq
