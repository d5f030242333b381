// What passes and the agent tell each other. Passes append orders to one file, and the agent appends records
// to another. Each is a line; one that is cut off or damaged is passed over.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "rq/model/job.hpp"
#include "rq/os/files.hpp"

namespace rq {

/// Numbers the tasks of one pack. A job that comes into a pack a second time has a new one.
using Ticket = Count;

struct Order {
  enum class Kind {
    run,
    /// Give the task back unless it has begun.
    withdraw,
    /// The same, and end it if it has.
    cancel,
    /// Begin nothing more.
    stop,
  };

  Kind kind = Kind::run;
  Ticket ticket = 0;
  JobId job = 0;
  Count attempt = 1;
  std::optional<Seconds> time_limit;
  /// It begins only while the pack has so long left.
  Seconds time_needed{};
  std::optional<Bytes> mem;
  Count gpus = 0;
  std::optional<Count> warning_signal;
  Seconds warning_lead{};
  /// Record its samples, and sample its GPUs.
  bool measure = false;
  JobFiles files;
  /// "NAME=value".
  Strings variables;
  Strings argv;

  bool operator==(const Order&) const = default;
};

/// What a job has used up to some moment. Empty is unknown.
struct Reading {
  std::optional<Milliseconds> cpu;
  std::optional<Bytes> mem;
  std::optional<Bytes> peak_mem;
  /// As in Run.
  std::optional<Milliseconds> gpu_time;
  std::optional<Bytes> peak_gpu_mem;
  /// How busy its GPUs are now, on average.
  std::optional<Count> gpu_percent;
  /// The longest that one of its GPUs has now been idle.
  std::optional<Seconds> gpu_idle;

  bool operator==(const Reading&) const = default;
};

enum class TaskEnd {
  exited,
  out_of_memory,
  timeout,
  cancelled,
  /// The allocation was ended from outside.
  interrupted,
  /// The pack's time was up before the task had had all that it could get in another.
  cut_short,
};

struct AgentRecord {
  enum class Kind { opened, alive, closed, started, sampled, ended, dropped };

  Kind kind = Kind::alive;
  Milliseconds since_epoch{};
  Ticket ticket = 0;
  JobId job = 0;
  TaskEnd end = TaskEnd::exited;
  /// The exit status, or 128 plus the signal.
  std::optional<Count> status;
  Reading reading;
  /// The node for `opened`, and for `ended` why the task could not be started.
  std::string text;
  /// For `started`.
  std::string output;
  std::string error;

  Instant time() const { return Instant{std::chrono::floor<Seconds>(since_epoch)}; }
  bool operator==(const AgentRecord&) const = default;
};

/// A whole line.
std::string encode(const Order& order);
std::string encode(const AgentRecord& record);
std::optional<Order> decode_order(std::string_view line);
std::optional<AgentRecord> decode_record(std::string_view line);

/// The whole lines of a file that grows, from `offset` on, which is moved past them.
std::string take_new_lines(const Path& file, std::int64_t& offset);
std::vector<AgentRecord> decode_records(std::string_view lines);

inline Path orders_in(const Path& pack_folder) { return pack_folder / "orders"; }
inline Path records_in(const Path& pack_folder) { return pack_folder / "records"; }
/// For a job that is in no pack.
inline Path records_of(const Path& submission_folder, JobId job) {
  return submission_folder / ("measured-" + std::to_string(job));
}

}  // namespace rq
