#include "rq/scheduler/gridengine/outcome.hpp"

#include <algorithm>

#include <fmt/format.h>

namespace rq::gridengine {
namespace {

enum Failure : Count {
  no_failure = 0,
  migrating = 24,
  rescheduling = 25,
  bad_output = 26,
  bad_shell = 27,
  bad_directory = 28,
  application_error = 30,
  limit_enforced = 37,
  signalled = 100,
};

constexpr Count killed_status = 128 + 9;

bool is_requeue(const Record& record) { return record.failed == migrating || record.failed == rescheduling; }

/// After any other record the job is in the queue again, waiting or in error.
bool is_last(const Record& record) {
  return !record.is_parallel_task &&
         (record.failed == no_failure || record.failed == limit_enforced || record.failed == signalled);
}

Size request_of(const Record& record, const Dialect& dialect) {
  Resources resources;
  const auto words = split_words(record.request);
  for (std::size_t at = 0; at + 1 < words.size() && words[at] != "-soft"; ++at) {
    if (words[at] == "-l") add_resources(resources, words[at + 1]);
  }
  return size_of(resources, record.slots, dialect);
}

/// The record does not say which limit was enforced, nor who sent a signal.
State state_after(const Record& record, const Size& request) {
  if (is_requeue(record)) return State::pending;
  if (record.failed == no_failure) return record.exit_status == 0 ? State::completed : State::failed;
  const bool killed = record.failed == signalled && record.exit_status == killed_status;
  if (!killed && record.failed != limit_enforced) return State::failed;
  if (request.time && record.wall >= *request.time) return State::timeout;
  if (request.mem && std::max(record.max_virtual, record.max_resident) >= *request.mem)
    return State::out_of_memory;
  if (killed) return State::cancelled;
  // A limit that the job did not ask for, or did not show: the queue's time, or a default for memory.
  return request.time && record.wall + 2s < *request.time ? State::out_of_memory : State::timeout;
}

std::string failure_reason(const Record& record) {
  switch (record.failed) {
    case no_failure:
    case signalled: return "";
    case bad_output: return "cannot open the output file";
    case bad_shell: return "cannot find the shell";
    case bad_directory: return "cannot enter the working directory";
    case application_error: return "exit status 100 put it in the error state";
    case limit_enforced: return "a limit was enforced";
    default: return fmt::format("failure {} of sge_status(5)", record.failed);
  }
}

struct Usage {
  Milliseconds cpu{};
  std::optional<Bytes> peak_mem;
};

Usage usage_of(const Record& record) {
  // With ACCT_RESERVED_USAGE the totals are the reservation.
  const bool reserved = record.wall > 0s && record.cpu == record.wall * record.slots;
  Usage usage{.cpu = reserved ? record.waited_cpu : record.cpu};
  if (!reserved && record.max_virtual > Bytes{}) {
    usage.peak_mem = std::max(record.max_virtual, record.max_resident);
  } else if (record.slots == 1 && record.max_resident > Bytes{}) {
    usage.peak_mem = record.max_resident;
  }
  return usage;
}

Run run_of(const Record& record, const Size& request, const Usage& parallel_tasks) {
  const Usage own = usage_of(record);
  Run run{.started = *record.started,
          .ended = record.ended.value_or(*record.started + record.wall),
          .elapsed = record.wall,
          .state = state_after(record, request),
          .interrupted = is_requeue(record) && record.exit_status != 99,
          .cores = record.slots,
          .cpu = own.cpu + parallel_tasks.cpu,
          .node = record.host};
  if (request.gpus > 0) run.gpus = request.gpus;
  run.mem = request.mem;
  if (record.exit_status <= 255) run.exit_code = static_cast<int>(record.exit_status);
  if (own.peak_mem) run.peak_mem = *own.peak_mem + parallel_tasks.peak_mem.value_or(Bytes{});
  return run;
}

Observation observe_records(const std::vector<Record>& records, const Dialect& dialect) {
  const Record& last = records.back();
  Observation job{.base_id = last.number,
                  .job_id = task_id(last.number, last.index),
                  .index = last.index,
                  .reason = failure_reason(last),
                  .user = last.owner,
                  .account = last.project,
                  .partition = last.queue,
                  .submitted = last.submitted,
                  .held = request_of(last, dialect),
                  .all_runs = true,
                  .settled = true};
  read_labels(job, last.name, last.account);
  job.state = state_after(last, job.held);
  Usage parallel_tasks;
  Count starts = 0;
  for (const Record& record : records) {
    if (record.is_parallel_task) {
      const Usage usage = usage_of(record);
      parallel_tasks.cpu = std::min<Milliseconds>(parallel_tasks.cpu + usage.cpu, max_duration * 1000);
      parallel_tasks.peak_mem =
          std::min(max_bytes, parallel_tasks.peak_mem.value_or(Bytes{}) + usage.peak_mem.value_or(Bytes{}));
    } else if (record.started) {
      job.runs.push_back(run_of(record, request_of(record, dialect), std::exchange(parallel_tasks, {})));
      if (++starts > 1) job.runs.back().start_number = starts;
    } else if (is_requeue(record)) {
      // The attempt ran, but its times were not kept.
      job.all_runs = false;
      ++starts;
    }
  }
  if (job.runs.empty()) job.ended = last.ended ? last.ended : last.submitted;
  return job;
}

}  // namespace

void JobCollector::add(Record&& record) {
  const auto entry = open_.try_emplace(task_id(record.number, record.index) + " " + record.owner).first;
  std::vector<Record>& records = entry->second;
  records.push_back(std::move(record));
  if (!is_last(records.back())) return;
  sink_(observe_records(records, dialect_));
  open_.erase(entry);
}

void JobCollector::finish() {
  for (const auto& [id, records] : std::exchange(open_, {})) {
    if (!records.back().is_parallel_task && !is_requeue(records.back()))
      sink_(observe_records(records, dialect_));
  }
}

}  // namespace rq::gridengine
