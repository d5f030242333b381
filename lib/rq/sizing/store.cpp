#include "rq/sizing/store.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "rq/ledger/selection.hpp"

namespace rq {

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
                  " AND a.peak_mem_bytes > 0 AND +a.ended >= {1} AND +a.ended < {2} AND {3}",
                  "max(coalesce(a.nodes, 1), 1)", to_epoch(range.since), to_epoch(range.until),
                  selector_sql(selector)),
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

std::vector<PastAttempt> class_history(Ledger& ledger, const std::string& site, const std::string& job_class,
                                       Count most) {
  std::vector<PastAttempt> history;
  Query rows = ledger.query(
      "SELECT input_bytes, a.started, a.ended, a.elapsed_s, a.state, a.cores, a.nodes, a.mem_bytes, a.cpu_ms,"
      " a.peak_mem_bytes, a.time_s FROM job INDEXED BY job_own_by_class CROSS JOIN attempt a ON a.job = "
      "job.id"
      " WHERE class = ? AND site = ? AND source != 'others' AND a.state IN ('completed', 'out_of_memory', "
      "'timeout')"
      " ORDER BY job.submitted DESC, job.id DESC, a.number DESC LIMIT ?",
      job_class, site, most);
  while (rows.next()) {
    PastAttempt& past = history.emplace_back();
    Run& run = past.run;
    rows.read(past.input, run.started, run.ended, run.elapsed, run.state, run.cores, run.nodes, run.mem,
              run.cpu, run.peak_mem, past.time_limit);
  }
  std::ranges::reverse(history);
  std::ranges::stable_sort(history, {}, [](const PastAttempt& past) { return past.run.started; });
  return history;
}

}  // namespace rq
