#include "rq/usage/store.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "rq/ledger/selection.hpp"

namespace rq {
namespace {

constexpr Count waste_jobs_per_page = 4000;

std::string waste_row_columns(const Strings& labels) {
  std::string columns =
      "job.id, a.started, a.ended, a.elapsed_s, a.state, a.interrupted, a.exit_code, a.cores, a.nodes, "
      "a.mem_bytes,"
      " a.cpu_ms, a.peak_mem_bytes, a.node_peak_mem_bytes, a.gpus, a.gpu_ms, a.peak_gpu_mem_bytes, a.time_s,"
      " a.hourly_charge, a.queue,"
      " coalesce(tasks * coalesce(cores_per_task, 1), requested_cores * coalesce(requested_nodes, 1)),"
      " CASE source WHEN 'rq' THEN total_cores END, coalesce(tasks, 1), exclusive, a.number = 1,"
      " retries_left > 0 OR 'retry' IN (mem_origin, time_origin), mem_origin = 'learned', time_origin = "
      "'learned',"
      " pool NOT NULL, source != 'others', mem_per_core_bytes IS NULL, a.continued,"
      " CASE pool WHEN '(pack)' THEN (SELECT sum(elapsed_s * cores) FROM attempt WHERE job = a.job) END";
  for (const std::string& label : labels) {
    columns += label == "queue" ? ", coalesce(a.queue, job.queue)" : ", job." + label;
  }
  return columns;
}

// An imported job goes by its partition.
const Queue* queue_or_partition(const Profile& profile, std::string_view name) {
  if (const Queue* const queue = profile.find_queue(name)) return queue;
  const auto found = std::ranges::find(profile.queues, name, &Queue::partition);
  return found == profile.queues.end() ? nullptr : &*found;
}

// A pack's tasks answer for their own time. What is left is as one core that did nothing.
void reduce_to_idle_time(EndedAttempt& pack, Seconds idle_core_time) {
  pack.hourly_charge /= static_cast<double>(std::max<Count>(pack.run.cores.value_or(1), 1));
  pack.run = {.started = pack.run.started,
              .ended = pack.run.ended,
              .elapsed = std::max(idle_core_time, 0s),
              .state = State::completed,
              .cores = 1,
              .cpu = 0ms};
  pack.time_limit.reset();
  pack.requested_cores = 1;
}

// Stops after a page of jobs, and then gives the id of the next.
std::optional<JobId> visit_waste_rows(Query rows, const Profile& profile, std::span<std::string_view> labels,
                                      const WasteVisitor& visit) {
  JobId job = 0;
  Count jobs = 0;
  EndedAttempt attempt;
  Run& run = attempt.run;
  std::string_view queue_name;
  while (rows.next()) {
    if (const auto id = rows.get<JobId>(); std::exchange(job, id) != id && ++jobs > waste_jobs_per_page)
      return id;
    rows.read(run.started, run.ended, run.elapsed, run.state, run.interrupted, run.exit_code, run.cores,
              run.nodes, run.mem, run.cpu, run.peak_mem, run.node_peak_mem, run.gpus, run.gpu_time,
              run.peak_gpu_mem, attempt.time_limit, attempt.hourly_charge, queue_name,
              attempt.requested_cores, attempt.planned_cores, attempt.tasks, attempt.whole_nodes,
              attempt.is_first, attempt.may_retry, attempt.learned_mem, attempt.learned_time,
              attempt.is_pilot, attempt.is_own, attempt.has_like_limits, attempt.is_continued);
    const auto idle_core_time = rows.get<std::optional<Seconds>>();
    for (std::string_view& label : labels) rows.read(label);
    attempt.has_like_limits &= attempt.planned_cores.has_value();
    const Queue* const queue = attempt.queue = queue_or_partition(profile, queue_name);
    attempt.whole_nodes |= queue != nullptr && (queue->whole_node || queue->exclusive);
    attempt.is_pack = idle_core_time.has_value();
    if (attempt.is_pack) reduce_to_idle_time(attempt, *idle_core_time);
    visit(job, attempt, labels);
  }
  return std::nullopt;
}

// The plus keeps SQLite on the primary key, which has a job's attempts together without sorting.
// A pack's first attempt stands for all of it.
std::string ended_within(TimeRange range) {
  return fmt::format("+a.ended >= {} AND +a.ended < {} AND (+a.number = 1 OR {})", to_epoch(range.since),
                     to_epoch(range.until), is_no_pack);
}

}  // namespace

void scan_ended(Ledger& ledger, const Profile& profile, const Selector& selector, TimeRange range,
                const Strings& labels, const WasteVisitor& visit,
                const std::function<void()>& between_pages) {
  const bool by_id = !selector.ids.empty();
  const std::string sql =
      fmt::format("SELECT {0} FROM {1} ON job.id = a.job WHERE {2} AND {3} AND {4} >= ? ORDER BY {4}",
                  waste_row_columns(labels), by_id ? "job CROSS JOIN attempt a" : "attempt a CROSS JOIN job",
                  ended_within(range), selector_sql(selector), by_id ? "job.id" : "a.job");
  std::vector<std::string_view> values(labels.size());
  for (std::optional<JobId> first = 0; first;) {
    Query rows = ledger.query(sql);
    bind_selector(rows, selector);
    rows.bind(first);
    first = visit_waste_rows(std::move(rows), profile, values, visit);
    if (between_pages) between_pages();
  }
}

void scan_ended_of(Ledger& ledger, const Profile& profile, std::span<const JobId> jobs, TimeRange range,
                   const Strings& labels, const WasteVisitor& visit) {
  const std::string sql =
      fmt::format("SELECT {} FROM job LEFT JOIN attempt a ON a.job = job.id AND {} WHERE job.id = ?",
                  waste_row_columns(labels), ended_within(range));
  std::vector<std::string_view> values(labels.size());
  ledger.transact([&] {
    for (const JobId job : jobs) visit_waste_rows(ledger.query(sql, job), profile, values, visit);
  });
}

Count jobs_with_uncounted_runs(Ledger& ledger, const Selector& selector, TimeRange range) {
  Query row = ledger.query(
      "SELECT count(DISTINCT a.job) FROM attempt a INDEXED BY attempt_restarted CROSS JOIN job ON job.id = "
      "a.job"
      " WHERE a.start_number NOT NULL AND job.submitted < ? AND ifnull(job.ended >= ?, 1) AND a.start_number "
      ">"
      " (SELECT count(*) FROM attempt WHERE job = a.job AND number <= a.number AND submission IS "
      "a.submission) AND " +
          selector_sql(selector),
      range.until, range.since);
  bind_selector(row, selector);
  return row.next() ? row.get<Count>() : 0;
}

std::vector<JobId> jobs_run_again(Ledger& ledger) {
  std::vector<JobId> ids;
  Query rows = ledger.query(
      "SELECT DISTINCT job FROM attempt INDEXED BY attempt_again WHERE number != 1 ORDER BY job");
  while (rows.next()) ids.push_back(rows.get<JobId>());
  return ids;
}

}  // namespace rq
