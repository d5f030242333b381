#include "rq/sizing/store.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "rq/ledger/selection.hpp"

namespace rq {
namespace {

constexpr std::string_view past_attempt_columns =
    "input_bytes, a.started, a.ended, a.elapsed_s, a.state, a.cores, a.nodes, a.mem_bytes, a.cpu_ms,"
    " a.peak_mem_bytes, a.node_peak_mem_bytes, a.time_s, source = 'rq' AND mem_per_core_bytes IS NULL";

// `more` gets the columns that follow those.
template <typename... More>
PastAttempt read_past_attempt(Query& rows, More&... more) {
  PastAttempt past;
  Run& run = past.run;
  rows.read(past.input, run.started, run.ended, run.elapsed, run.state, run.cores, run.nodes, run.mem,
            run.cpu, run.peak_mem, run.node_peak_mem, past.time_limit, past.has_like_limits, more...);
  return past;
}

}  // namespace

std::optional<Bytes> PastAttempt::node_limit() const {
  if (!run.mem) return std::nullopt;
  return Bytes{ceil_div(run.mem->count(), std::max<Count>(run.nodes.value_or(1), 1))};
}

std::optional<Bytes> PastAttempt::node_peak() const {
  if (run.nodes.value_or(1) <= 1 || !run.mem || !run.peak_mem) return run.peak_on_a_node();
  // On several nodes the figure may be a sum, and `auto` would multiply a limit that page cache fills.
  const bool limit_holds = has_like_limits || peaked_at_limit(*run.peak_mem, *run.mem);
  return limit_holds ? std::min(run.peak_on_a_node(), node_limit()) : run.peak_on_a_node();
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

std::optional<Count> latest_requested_cores(Ledger& ledger, const SiteClass& job_class) {
  return ledger.value<Count>(
      "SELECT requested_cores FROM job INDEXED BY job_own_by_class"
      " WHERE class = ? AND site = ? AND source != 'others' ORDER BY submitted DESC LIMIT 1",
      job_class.name, job_class.site);
}

std::vector<MeasuredPeak> measured_peaks(Ledger& ledger, const SiteClass& job_class, const Selector& selector,
                                         TimeRange range) {
  Query rows = ledger.query(
      fmt::format("SELECT {0}"
                  " FROM job INDEXED BY job_own_by_class CROSS JOIN attempt a ON a.job = job.id"
                  " WHERE class = ? AND site = ? AND source != 'others' AND a.state = 'completed'"
                  " AND a.peak_mem_bytes > 0 AND +a.ended >= {1} AND +a.ended < {2} AND {3}",
                  past_attempt_columns, to_epoch(range.since), to_epoch(range.until), selector_sql(selector)),
      job_class.name, job_class.site);
  bind_selector(rows, selector);
  std::vector<MeasuredPeak> peaks;
  while (rows.next()) {
    const PastAttempt past = read_past_attempt(rows);
    peaks.push_back({past.run.started, past.input, past.node_limit(), past.node_peak().value_or(Bytes{}),
                     past.run.elapsed});
  }
  std::ranges::stable_sort(peaks, {}, &MeasuredPeak::started);
  return peaks;
}

std::vector<PastAttempt> class_history(Ledger& ledger, const std::string& site, const std::string& job_class,
                                       Count most) {
  std::vector<PastAttempt> history;
  Query rows = ledger.query(
      fmt::format(
          "SELECT {}, job.id FROM job INDEXED BY job_own_by_class CROSS JOIN attempt a ON a.job = job.id"
          " WHERE class = ? AND site = ? AND source != 'others'"
          " AND a.state IN ('completed', 'out_of_memory', 'timeout') AND NOT a.continued AND {}"
          " ORDER BY job.submitted DESC, job.id DESC, a.number DESC LIMIT ?",
          past_attempt_columns, is_no_pack),
      job_class, site, most);
  JobId completed_job = 0;
  std::optional<Bytes> its_peak;
  while (rows.next()) {
    JobId job = 0;
    PastAttempt& past = history.emplace_back(read_past_attempt(rows, job));
    if (past.run.state == State::completed) {
      completed_job = job;
      its_peak = past.node_peak();
    } else {
      // A lower peak means that sampling missed what the job was killed for.
      past.measured_later = job == completed_job && its_peak > past.node_limit();
    }
  }
  std::ranges::reverse(history);
  std::ranges::stable_sort(history, {}, [](const PastAttempt& past) { return past.run.started; });
  return history;
}

Workload recent_workload(Ledger& ledger, const std::string& site) {
  // The limit comes before the conditions, so that the search never goes further back. All that it finds
  // fit the window, so their order does not matter.
  Query rows = ledger.query(
      "SELECT coalesce(node_peak_mem_bytes, peak_mem_bytes), elapsed_s"
      " FROM (SELECT job, number FROM attempt INDEXED BY attempt_by_end"
      " WHERE ended IS NOT NULL ORDER BY ended DESC LIMIT ?) latest"
      " CROSS JOIN attempt a USING (job, number) CROSS JOIN job ON job.id = a.job"
      " WHERE a.state = 'completed' AND peak_mem_bytes > 0"
      " AND site = ? AND class IS NOT NULL AND source != 'others'",
      Count{workload_window}, site);
  Workload workload;
  while (rows.next()) {
    const auto peak = rows.get<Bytes>();
    workload.add(peak, rows.get<Seconds>());
  }
  return workload;
}

}  // namespace rq
