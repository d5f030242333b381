// A workflow manager's tasks as jobs.
#pragma once

#include <functional>

#include "rq/import/importer.hpp"
#include "rq/traces/trace.hpp"

namespace rq {

struct TaskSink {
  std::function<void(Observation&&, WorkflowFacts)> job;
  /// As in HistorySink.
  std::function<void(std::size_t, const std::string&)> bad_row;
};

/// A task for which the file has no scheduler's id gets one that is made from its row.
bool is_made_up_id(std::string_view job_id);

/// Tasks without a date are taken to have run in turn, up to when the file was `written`.
void read_tasks(TraceReader& trace, Instant written, const TaskSink& sink);

}  // namespace rq
