#pragma once

#include <span>

#include "rq/agent/inside/spawn.hpp"
#include "rq/agent/messages.hpp"
#include "rq/os/environment.hpp"

namespace rq {

/// Starts the tasks of a pack, each in a process group of its own. Some schedulers end a job by killing only
/// its first group, so a keeper process kills the tasks if the agent dies.
class TaskLauncher {
 public:
  explicit TaskLauncher(Count slots);
  TaskLauncher(const TaskLauncher&) = delete;
  TaskLauncher& operator=(const TaskLauncher&) = delete;
  ~TaskLauncher();

  /// Throws Error if the task's files or folder are not to be had.
  pid_t launch(const Order& order, std::size_t slot);
  void forget(std::size_t slot) { groups_[slot] = 0; }
  /// The part of the pack's GPUs that is this slot's.
  Strings gpus_of(std::size_t slot, Count each) const;

 private:
  void start_keeper();

  os::Environment inherited_ = os::Environment::current();
  Strings gpus_;
  /// In memory that the keeper shares.
  std::span<pid_t> groups_;
  os::Descriptor lifeline_;
  pid_t keeper_ = -1;
};

}  // namespace rq
