#include "rq/import/traces.hpp"

#include <fmt/format.h>

#include "rq/import/file.hpp"

namespace rq {
namespace {

constexpr std::string_view made_up_mark = "task-";

Seconds whole_runtime(const TracedTask& task) { return std::chrono::ceil<Seconds>(task.runtime); }

void hand_on(const TracedTask& task, Instant started, const TaskSink& sink) {
  // A scheduler's id is only of use with a time.
  const bool has_id = !task.job_id.empty() && task.started;
  const Seconds elapsed = whole_runtime(task);
  Observation seen{.job_id = has_id ? task.job_id : fmt::format("{}{:x}", made_up_mark, task.fingerprint),
                   .state = task.state,
                   .name = task.name,
                   .partition = task.queue,
                   .submitted = std::min(task.submitted.value_or(started), started),
                   .held = {.cores = task.cores, .mem = task.mem, .time = task.time_limit},
                   .settled = true};
  if (elapsed == 0s && task.state != State::completed) {
    seen.ended = started;
  } else {
    seen.runs.push_back({.started = started,
                         .ended = started + elapsed,
                         .elapsed = elapsed,
                         .state = task.state,
                         .is_traced = true,
                         .exit_code = task.exit_code,
                         .cores = task.cores,
                         .mem = task.mem,
                         .cpu = task.cpu,
                         .peak_mem = task.peak});
  }
  sink.job(std::move(seen), {task.job_class, task.input});
}

}  // namespace

bool is_made_up_id(std::string_view job_id) { return job_id.starts_with(made_up_mark); }

void read_tasks(TraceReader& trace, Instant written, const TaskSink& sink) {
  std::vector<TracedTask> undated;
  Seconds undated_length{};
  const auto take_row = [&] {
    std::optional<TracedTask> task = trace.next();
    if (task && task->started) {
      hand_on(*task, *task->started, sink);
    } else if (task) {
      undated_length += whole_runtime(*task);
      undated.push_back(*task);
    }
    return task.has_value();
  };
  read_past_bad_rows(trace.text(), take_row, sink.bad_row);
  // Thousands of tasks did not run in turn. They only keep their order, and stay within a day.
  const double pace = std::min(1.0, std::chrono::duration<double>(one_day) / std::max(undated_length, 1s));
  for (const TracedTask& task : undated) {
    const Seconds before_end =
        std::max(std::chrono::ceil<Seconds>(undated_length * pace), whole_runtime(task));
    hand_on(task, std::max(written - before_end, distant_past), sink);
    undated_length -= whole_runtime(task);
  }
}

}  // namespace rq
