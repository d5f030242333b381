// The file of `nextflow run -with-trace`, with any choice of fields, for reading or with trace.raw.
#include <cmath>

#include "rq/base/fingerprint.hpp"
#include "rq/input/row_source.hpp"
#include "rq/traces/trace_rows.hpp"

namespace rq::traces {
namespace {

using Span = std::chrono::duration<double>;

// "1h 2m 3s", "2.5s" or "850ms"; a bare number is milliseconds.
std::optional<Span> to_nextflow_span(std::string_view text) {
  if (const auto milliseconds = to_real(trim(text.substr(0, text.size() - (text.ends_with("ms") ? 2 : 0)))))
    return Span{*milliseconds / 1000};
  if (const auto seconds = text.ends_with('s') ? to_real(text.substr(0, text.size() - 1)) : std::nullopt)
    return Span{*seconds};
  return to_duration(text);
}

// Local "2026-03-02 08:01:00.120", or milliseconds since the epoch.
std::optional<Instant> to_nextflow_instant(std::string_view text) {
  if (const auto milliseconds = to_integer(text, 0, to_epoch(distant_future) * 1000))
    return from_epoch(*milliseconds / 1000);
  return to_instant(text.substr(0, text.find_first_of(".,")), Zone::local);
}

class NextflowTrace final : public TraceRows {
 public:
  explicit NextflowTrace(TextReader text)
      : TraceRows(std::move(text), fields(),
                  "a Nextflow trace needs name or process, and realtime or duration") {}

  std::optional<TracedTask> next() override {
    while (next_row()) {
      if (const auto state = final_state()) return task_in(*state);
    }
    return std::nullopt;
  }

 private:
  // clang-format off
  enum Field : std::size_t {
    task_id, hash, native_id, process, name, status, exit, queue, submit, start, duration, realtime, cpu_percent,
    peak_rss, cpus, memory, time
  };
  // clang-format on

  static std::vector<RecordField> fields() {
    std::vector<RecordField> all;
    for (const char* const heading :
         {"task_id", "hash", "native_id", "process", "name", "status", "exit", "queue", "submit", "start"})
      all.push_back({heading});
    for (const char* const heading : {"duration", "realtime", "%cpu", "peak_rss", "cpus", "memory", "time"})
      all.push_back({heading, RecordField::Kind::quantity});
    return all;
  }

  std::optional<State> final_state() const {
    const std::string word = lower_case(cell(status));
    if (word.empty()) return number(exit, max_count) > 0 ? State::failed : State::completed;
    if (word == "completed" || word == "cached") return State::completed;
    if (word == "failed") return State::failed;
    if (word == "aborted") return State::cancelled;
    if (!has({"new", "submitted", "running"}, word)) reject(status, "COMPLETED, CACHED, FAILED or ABORTED");
    return std::nullopt;
  }

  std::optional<Span> span(Field field) const {
    if (cell(field).empty()) return std::nullopt;
    const auto length = to_nextflow_span(lower_case(cell(field)));
    if (!length || *length < 0s || *length > max_duration)
      reject(field, "a duration such as 2m 1s, or milliseconds");
    return length;
  }

  std::optional<Instant> instant(Field field) const {
    if (cell(field).empty()) return std::nullopt;
    const auto found = to_nextflow_instant(cell(field));
    if (!found) reject(field, "a time such as 2026-03-02 08:01:00.120");
    return found;
  }

  void read_times(TracedTask& task) const {
    const auto ran = span(realtime);
    // From its submission until Nextflow saw it end.
    const auto took = span(duration);
    if (!ran && !took && task.state == State::completed) reject_missing(realtime);
    task.submitted = instant(submit);
    task.started = instant(start);
    // Without a run time of its own, a task that went wrong may never have left the queue.
    task.runtime = ran.value_or(task.state == State::completed ? took.value_or(0s) : 0s);
    if (task.started || !task.submitted) return;
    task.started =
        *task.submitted + std::chrono::floor<Seconds>(std::max<Span>(took.value_or(0s) - task.runtime, 0s));
  }

  TracedTask task_in(State state) const {
    TracedTask task{.job_class = std::string(cell(process)),
                    .name = std::string(cell(name)),
                    .job_id = std::string(cell(native_id)),
                    .state = state,
                    .queue = std::string(cell(queue))};
    // The name is "PROCESS (TAG)".
    if (task.job_class.empty()) task.job_class = io::trim_padding(split_once(task.name, '(').first);
    if (task.job_class.empty()) reject_missing(name);
    if (task.name.empty()) task.name = task.job_class;
    if (const auto code = to_integer(cell(exit), 0, 255)) task.exit_code = static_cast<int>(*code);
    read_times(task);
    if (const auto cores = number(cpus, max_count); cores >= 1) task.cores = round_up(*cores);
    if (const auto limit = span(time); limit > 0s) task.time_limit = std::chrono::ceil<Seconds>(*limit);
    if (const auto mem = size(memory, Bytes{1}); mem > Bytes{}) task.mem = mem;
    if (const auto peak = size(peak_rss, Bytes{1}); peak > Bytes{}) task.peak = peak;
    if (const auto percent = number(cpu_percent, 1e7))
      task.cpu = Milliseconds{std::llround(task.runtime.count() * *percent * 10)};
    // A resumed run numbers its tasks anew, so the number counts only where nothing better tells them apart.
    const bool has_identity = !cell(hash).empty() || task.submitted || task.started;
    task.fingerprint =
        Fingerprint::of(cell(hash), task.name, has_identity ? "" : cell(task_id),
                        to_epoch(task.started.value_or(distant_past)),
                        std::llround(task.runtime.count() * 1000), task.peak.value_or(Bytes{}).count())
            .value();
    return task;
  }
};

}  // namespace

std::unique_ptr<TraceReader> nextflow_reader(TextReader text) {
  return std::make_unique<NextflowTrace>(std::move(text));
}

}  // namespace rq::traces
