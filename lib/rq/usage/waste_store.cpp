#include "rq/usage/waste_store.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "rq/ledger/selection.hpp"

namespace rq {
namespace {

std::string waste_row_columns(const Strings& labels) {
  std::string columns =
      "job.id, a.ended, a.elapsed_s, a.state, a.interrupted, a.exit_code, a.cores, a.nodes, a.mem_bytes,"
      " a.cpu_ms, a.peak_mem_bytes, a.time_s, a.queue,"
      " coalesce(tasks * coalesce(cores_per_task, 1), requested_cores * coalesce(requested_nodes, 1)),"
      " CASE source WHEN 'rq' THEN total_cores END, tasks, exclusive";
  for (const std::string& label : labels) {
    columns += label == "queue" ? ", coalesce(a.queue, job.queue)" : ", job." + label;
  }
  return columns;
}

void visit_waste_rows(Query& rows, WasteRow& row, const WasteVisitor& visit) {
  Run& run = row.run;
  while (rows.next()) {
    rows.read(row.job, run.ended, run.elapsed, run.state, run.interrupted, run.exit_code, run.cores,
              run.nodes, run.mem, run.cpu, run.peak_mem, row.time_limit, row.queue, row.requested_cores,
              row.planned_cores, row.tasks, row.exclusive);
    for (std::string_view& label : row.labels) rows.read(label);
    visit(row);
  }
}

// The plus keeps SQLite on the primary key, which has a job's attempts together without sorting.
std::string ended_within(TimeRange range) {
  return fmt::format("+a.ended >= {} AND +a.ended < {}", to_epoch(range.since), to_epoch(range.until));
}

}  // namespace

void scan_ended(Ledger& ledger, const Selector& selector, TimeRange range, const Strings& labels,
                const WasteVisitor& visit) {
  const bool by_id = !selector.ids.empty();
  Query rows = ledger.query(
      fmt::format("SELECT {} FROM {} ON job.id = a.job WHERE {} AND {} ORDER BY {}",
                  waste_row_columns(labels), by_id ? "job CROSS JOIN attempt a" : "attempt a CROSS JOIN job",
                  ended_within(range), selector_sql(selector), by_id ? "job.id" : "a.job"));
  bind_selector(rows, selector);
  WasteRow row;
  row.labels.resize(labels.size());
  visit_waste_rows(rows, row, visit);
}

void scan_ended_of(Ledger& ledger, std::span<const JobId> jobs, TimeRange range, const Strings& labels,
                   const WasteVisitor& visit) {
  const std::string sql =
      fmt::format("SELECT {} FROM job LEFT JOIN attempt a ON a.job = job.id AND {} WHERE job.id = ?",
                  waste_row_columns(labels), ended_within(range));
  WasteRow row;
  row.labels.resize(labels.size());
  ledger.transact([&] {
    for (const JobId job : jobs) {
      Query rows = ledger.query(sql, job);
      visit_waste_rows(rows, row, visit);
    }
  });
}

std::vector<SiteClass> own_classes(Ledger& ledger, const Selector& selector, TimeRange range) {
  Query rows = ledger.query(
      fmt::format("SELECT DISTINCT site, class FROM job WHERE +class IS NOT NULL AND source != 'others'"
                  " AND coalesce(ended >= {0} AND ended < {1}, submitted < {1}) AND {2} ORDER BY 1, 2",
                  to_epoch(range.since), to_epoch(range.until), selector_sql(selector)));
  bind_selector(rows, selector);
  std::vector<SiteClass> classes;
  while (rows.next()) {
    SiteClass& found = classes.emplace_back();
    rows.read(found.site, found.name);
  }
  return classes;
}

std::vector<MeasuredPeak> measured_peaks(Ledger& ledger, const SiteClass& job_class, const Selector& selector,
                                         TimeRange range) {
  Query rows = ledger.query(
      fmt::format("SELECT a.started, input_bytes, (a.mem_bytes + {0} - 1) / {0},"
                  " (a.peak_mem_bytes + {0} - 1) / {0}, a.elapsed_s"
                  " FROM job INDEXED BY job_own_by_class CROSS JOIN attempt a ON a.job = job.id"
                  " WHERE class = ? AND site = ? AND source != 'others' AND a.state = 'completed'"
                  " AND a.peak_mem_bytes > 0 AND {1} AND {2}",
                  "max(coalesce(a.nodes, 1), 1)", ended_within(range), selector_sql(selector)),
      job_class.name, job_class.site);
  bind_selector(rows, selector);
  std::vector<MeasuredPeak> peaks;
  while (rows.next()) {
    MeasuredPeak& found = peaks.emplace_back();
    rows.read(found.started, found.input, found.granted, found.peak, found.elapsed);
  }
  std::ranges::stable_sort(peaks, {}, &MeasuredPeak::started);
  return peaks;
}

}  // namespace rq
