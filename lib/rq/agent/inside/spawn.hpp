// Starting and collecting the agent's children.
#pragma once

#include <sys/types.h>

#include <optional>
#include <vector>

#include "rq/base/duration.hpp"
#include "rq/os/files.hpp"

namespace rq {

struct Spawn {
  const Strings& argv;
  char* const* environment = nullptr;
  const char* directory = ".";
  int output = -1;
  int error = -1;
};

/// Starts it in a process group of its own, with no input and default signal handling. Nothing, with errno
/// set, if it could not be started.
std::optional<pid_t> spawn(const Spawn& child);

struct EndedChild {
  pid_t pid = 0;
  /// The signal that killed it, or 0.
  int signal = 0;
  /// The exit status, or 128 plus the signal.
  int status = 0;
  /// These two include the descendants that it waited for.
  Milliseconds cpu{};
  Bytes largest_resident;
};

/// Waits for none.
std::optional<EndedChild> collect_child();

}  // namespace rq
