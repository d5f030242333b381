// The Standard Workload Format of the Parallel Workloads Archive: `;` comments, then 18 numbers a job.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "rq/base/bytes.hpp"
#include "rq/base/calendar.hpp"
#include "rq/base/duration.hpp"
#include "rq/base/number.hpp"
#include "rq/input/text_reader.hpp"

namespace rq {

/// What the comments before the first job say. A value that cannot be read is unknown.
struct SwfHeader {
  /// UnixStartTime. Without it the log's times count from 1970.
  std::optional<Instant> start_time;
  std::optional<Count> max_processors;
  std::optional<Count> max_nodes;
  /// The file's own text, or empty.
  std::string computer;
  std::string installation;
  /// TimeZoneString, such as "Europe/Stockholm".
  std::string time_zone;

  /// MaxProcs, else MaxNodes.
  std::optional<Count> capacity() const { return max_processors ? max_processors : max_nodes; }
};

/// Negative values in the file are unknown here. Counts are at most max_count, durations max_duration.
struct SwfJob {
  /// The `partial_` ones are pieces of a checkpointed job that also has a row for the whole: skip them when
  /// adding up.
  enum class Status {
    failed,
    completed,
    partial_continued,
    partial_completed,
    partial_failed,
    cancelled,
    unknown
  };

  std::optional<std::int64_t> number;
  /// With the header's start time added.
  std::optional<Instant> submitted;
  std::optional<Seconds> wait;
  std::optional<Seconds> run;
  std::optional<Count> processors;
  /// CPU time and memory are averages for one processor.
  std::optional<std::chrono::duration<double>> cpu_time;
  std::optional<Bytes> memory;
  std::optional<Count> requested_processors;
  std::optional<Seconds> requested_time;
  std::optional<Bytes> requested_memory;
  Status status = Status::unknown;
  std::optional<std::int64_t> user;
  std::optional<std::int64_t> group;
  std::optional<std::int64_t> executable;
  std::optional<std::int64_t> queue;
  std::optional<std::int64_t> partition;

  bool is_partial() const { return status >= Status::partial_continued && status <= Status::partial_failed; }
};

/// Whether text that starts like this, as from TextReader::peek(), is an SWF log.
bool looks_like_swf(std::string_view start);

class SwfReader {
 public:
  /// Reads the header.
  explicit SwfReader(TextReader text);

  const SwfHeader& header() const { return header_; }
  /// The next job, or nothing at the end. A bad row throws InputError, starting with `where()`, and reading
  /// can go on after it. After a fault in the file itself, it is at the end.
  std::optional<SwfJob> next();
  /// "log.swf:12", the line last read.
  std::string where() const;
  const TextReader& text() const { return text_; }

 private:
  TextReader text_;
  SwfHeader header_;
  /// The row that ended the header, until next() takes it.
  std::optional<std::string> first_row_;
  bool ended_ = false;
};

}  // namespace rq
