// Files that say what each task of a workflow used: rq's own plain form, Nextflow's trace, and Snakemake's
// benchmarks. Both `import` and `sizing --replay` read them.
#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "rq/input/text_reader.hpp"
#include "rq/model/run.hpp"

namespace rq {

enum class TraceKind { plain, nextflow, snakemake };

/// By the column names near the start of a file.
std::optional<TraceKind> kind_of_trace(std::string_view start);

/// A task that has ended. Empty is unknown.
struct TracedTask {
  std::string job_class;
  std::string name;
  /// The scheduler's id for it.
  std::string job_id;
  /// Equal wherever the same task is listed again, as in the trace of a resumed run.
  std::int64_t fingerprint = 0;
  State state = State::completed;
  std::optional<int> exit_code;
  std::string queue;

  std::optional<Instant> submitted;
  std::optional<Instant> started;
  std::chrono::duration<double> runtime{};

  std::optional<Bytes> input;
  std::optional<Count> cores;
  std::optional<Bytes> mem;
  std::optional<Seconds> time_limit;
  std::optional<Bytes> peak;
  std::optional<Milliseconds> cpu;
};

class TraceReader {
 public:
  virtual ~TraceReader() = default;
  /// Nothing at the end. A bad row throws InputError, starting with "FILE:LINE: ", and reading can go on.
  virtual std::optional<TracedTask> next() = 0;
  virtual const TextReader& text() const = 0;
};

/// Throws InputError for a file without a header.
std::unique_ptr<TraceReader> read_trace(TextReader text, TraceKind kind);

}  // namespace rq
