// A job's processes, as /proc shows them.
#pragma once

#include <sys/types.h>

#include <string_view>
#include <vector>

#include "rq/base/bytes.hpp"
#include "rq/base/duration.hpp"

namespace rq::os {

/// The names of the local back end's processes. A job that submits jobs may start a runner, which is then no
/// part of that job.
inline constexpr const char* runner_name = "rq-runner";
inline constexpr const char* shepherd_name = "rq-shepherd";

struct ProcessTree {
  std::vector<pid_t> members;
  Bytes resident;
  /// Includes the processes that have ended and been waited for.
  Milliseconds cpu{};

  void send(int signal) const;
};

std::vector<pid_t> children_of(pid_t pid);

/// These processes and their descendants.
ProcessTree tree_of(std::vector<pid_t> roots);

/// The descendants of `root`.
ProcessTree tree_below(pid_t root);

/// The processes that started with this "NAME=value" in their environment, and their descendants.
ProcessTree tree_marked(std::string_view entry);
/// Those of them whose parent started without it.
std::vector<pid_t> marked_roots(std::string_view entry);

struct ProcessMemory {
  /// What the kernel cannot drop: anonymous and shared memory. A page that several processes have counts
  /// once.
  Bytes held;
  /// The most page cache that one of the processes has mapped.
  Bytes most_mapped;
};
ProcessMemory memory_of(const std::vector<pid_t>& processes);

}  // namespace rq::os
