// A job's processes, as /proc shows them.
#pragma once

#include <sys/types.h>

#include <string_view>
#include <vector>

#include "rq/base/bytes.hpp"
#include "rq/base/duration.hpp"

namespace rq::local {

/// Process names. A job that submits jobs may start a runner, which is then no part of that job.
inline constexpr const char* runner_name = "rq-runner";
inline constexpr const char* shepherd_name = "rq-shepherd";

struct ProcessTree {
  std::vector<pid_t> members;
  Bytes resident;
  /// Includes the processes that have ended and been waited for.
  Milliseconds cpu{};

  void send(int signal) const;
};

/// The descendants of `root`.
ProcessTree tree_below(pid_t root);

/// The processes that started with this "NAME=value" in their environment, and their descendants.
ProcessTree tree_marked(std::string_view entry);

}  // namespace rq::local
