#pragma once

#include <sys/types.h>

#include <csignal>
#include <optional>

#include "rq/os/environment.hpp"
#include "rq/os/signals.hpp"

namespace rq::os {

/// A child that has this process's terminal and streams. This process outlives the signals that reach both,
/// and passes on at once those that reach it alone. The child gets TERM if this process dies.
class Foreground {
 public:
  Foreground(const Strings& argv, const Environment& environment, const Path& directory);

  /// Its status as a shell gives it, if it ends within `patience`.
  std::optional<int> wait(Milliseconds patience);

 private:
  SignalQueue signals_;
  pid_t pid_ = -1;
  std::optional<int> status_;
};

}  // namespace rq::os
