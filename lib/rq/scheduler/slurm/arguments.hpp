// The user's own options, with rq's in place of those for what rq decided.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "rq/base/strings.hpp"
#include "rq/model/sent_size.hpp"
#include "rq/scheduler/slurm/options.hpp"

namespace rq::slurm {

/// Which memory option the site wants for a request that was made per node.
enum class MemoryStyle { per_node, per_core };

struct JobArguments {
  std::vector<Option> options;
  /// The components of a heterogeneous job after the first, each with its ":" before it.
  Strings later_components;

  /// The value of the last option of this name.
  std::optional<std::string> value_of(std::string_view name) const;
};

/// `directives` are elements of Directives::options.
JobArguments job_arguments(const Strings& directives, const SentSize& sent, MemoryStyle style);

struct MemoryRequest {
  bool per_core = false;
  std::int64_t megabytes = 0;

  bool operator==(const MemoryRequest&) const = default;
};
/// Never 0, which asks for all of a node's memory.
std::optional<MemoryRequest> memory_request(const Grant& size, MemoryStyle style);

/// In whole minutes, as Slurm keeps it.
std::string time_limit(Seconds time);

/// A job without tasks has one on each node.
Count cores_of_a_task(const Grant& size);

}  // namespace rq::slurm
