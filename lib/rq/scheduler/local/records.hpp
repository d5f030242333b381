// What the files of the local back end hold. Each is "name=value" fields, ended by NULs.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

#include "rq/scheduler/local/machine.hpp"
#include "rq/scheduler/types.hpp"

namespace rq::local {

inline constexpr const char* usual_output = "rq-%j.out";

/// What one task holds while it runs.
struct Allocation {
  std::string partition;
  Count cores = 1;
  Count cores_per_task = 1;
  Count gpus = 0;
  std::optional<Bytes> mem;
  std::optional<Seconds> time;
};

/// The whole grant on one machine.
Allocation allocation_of(const Grant& grant, const std::string& partition);

/// One submission. It never changes.
struct StoredSubmission {
  Count id = 0;
  std::string token;
  std::string host;
  std::string name;
  std::string account;
  Instant submitted;
  /// A job that is no array has the one index 0.
  Array tasks{.indices = {0}};
  bool is_array = false;
  Allocation allocation;
  Machine machine;
  Seconds kill_delay{};

  Strings argv;
  Path directory;
  std::string output;
  mode_t umask = 0;
  bool appends = false;
  /// Its tasks wait until they are released.
  bool held = false;
  /// For an interactive job: the process that shepherds it, once the runner has given it its turn.
  std::optional<pid_t> attendant;

  std::string job_id(Count index) const;
  /// The output path with its % patterns expanded.
  std::string output_of(Count index) const;
};

/// A task that no longer waits.
struct TaskProgress {
  State state = State::running;
  std::string reason;
  /// When this was written: a heartbeat, or the end.
  Instant noted;
  Allocation allocation;
  /// Empty if it was cancelled while it waited.
  std::optional<Instant> started;
  Seconds elapsed{};
  bool interrupted = false;
  std::optional<int> exit_code;
  std::optional<Milliseconds> cpu;
  std::optional<Bytes> peak_mem;
};

std::string encode(const Allocation& allocation);
std::string encode(const StoredSubmission& stored);
std::string encode(const TaskProgress& progress);

/// Each gives nothing for a damaged file.
std::optional<Allocation> decode_allocation(std::string_view text);
std::optional<StoredSubmission> decode_submission(std::string_view text);
std::optional<TaskProgress> decode_progress(std::string_view text);

}  // namespace rq::local
