#include "rq/sizing/replay_report.hpp"

#include <unordered_set>

#include <fmt/format.h>

#include "rq/base/error.hpp"
#include "rq/sizing/store.hpp"
#include "rq/traces/trace.hpp"

namespace rq {
namespace {

Cell per_scored_task(const ReplayScore& score, double failures) {
  return score.scored > 0 ? Cell(failures / static_cast<double>(score.scored)) : Cell();
}

Cell if_requested(const ReplayScore& score, const Cell& cell) {
  return score.with_request > 0 ? cell : Cell();
}

}  // namespace

ReplayReport replay_traces(const Strings& paths, const std::string& job_class, const SizingSettings& settings,
                           const ProgressStarter& start_stage) {
  SizingReplay replay(settings);
  ReplayReport report;
  Count rows = 0;
  std::unordered_set<std::int64_t> seen;
  const ProgressCallback progress = start_stage("replaying");
  for (const std::string& path : paths) {
    TextReader text = TextReader::open(path);
    const TraceKind kind = kind_of_trace(text.peek()).value_or(TraceKind::plain);
    const auto trace = read_trace(std::move(text), kind);
    report.title = paths.size() == 1 ? trace->text().name() : counted(std::ssize(paths), "file");
    while (const auto task = trace->next()) {
      if (kind == TraceKind::nextflow && !seen.insert(task->fingerprint).second) continue;
      // A task that failed may have needed more than it got to.
      if (task->peak && task->state == State::completed) {
        replay.add({job_class.empty() ? task->job_class : job_class, task->input, task->mem, *task->peak,
                    task->runtime});
      } else {
        ++report.unmeasured;
      }
      progress(++rows, trace->text().progress());
    }
  }
  if (rows == report.unmeasured) {
    throw InputError(report.title +
                     " has no row with a peak; a trace needs class, peak_bytes and runtime_s, "
                     "Nextflow's needs peak_rss, and Snakemake's max_rss");
  }
  report.classes = replay.by_class();
  return report;
}

ReplayReport replay_history(Ledger& ledger, const SizingSettings& settings, const Scope& scope,
                            const ProgressStarter& start_stage) {
  ReplayReport report{scope.title};
  const ProgressCallback progress = start_stage("replaying");
  Count rows = 0;
  const std::vector<SiteClass> classes = own_classes(ledger, scope.selector, scope.range);
  // A class is sized beside the others of its site, so their runs go through one replay, in order.
  std::map<std::string, std::multimap<Instant, ReplayRow>> by_site;
  for (const SiteClass& job_class : classes) {
    report.classes.try_emplace(job_class.name);
    for (const MeasuredPeak& past : measured_peaks(ledger, job_class, scope.selector, scope.range)) {
      by_site[job_class.site].emplace(
          past.started, ReplayRow{job_class.name, past.input, past.granted, past.peak, past.elapsed});
    }
  }
  for (const auto& [site, runs] : by_site) {
    SizingReplay replay(settings);
    for (const auto& [started, row] : runs) {
      replay.add(row);
      progress(++rows, std::nullopt);
    }
    for (const auto& [name, score] : replay.by_class()) report.classes[name] += score;
  }
  return report;
}

Columns<ClassScore> replay_columns(bool by_class) {
  using enum ColumnKind;
  const Columns<ReplayScore> figures{
      {"scored", count, "Tasks that were sized: all but the first five of each class", &ReplayScore::scored},
      {"failures", count, "Attempts that would have been killed", &ReplayScore::failures},
      {"failure_rate", ratio, "Failures over scored tasks",
       [](const ReplayScore& score) -> Cell {
         return per_scored_task(score, static_cast<double>(score.failures));
       }},
      {"expected_failure_rate", ratio, "The failure rate that rq expected beforehand",
       [](const ReplayScore& score) -> Cell { return per_scored_task(score, score.expected_failures); },
       false},
      {"wasted_gb_hours", real, "Memory wasted with rq's sizes, with a GB of 10^9 bytes",
       &ReplayScore::wasted_gb_hours},
      {"request_failures", count, "Failures of the recorded requests",
       [](const ReplayScore& score) -> Cell { return if_requested(score, score.request_failures); }, false},
      {"request_wasted_gb_hours", real, "Memory wasted with the recorded requests",
       [](const ReplayScore& score) -> Cell { return if_requested(score, score.request_wasted_gb_hours); }},
      {"saved_gb_hours", real, "The requests' waste less rq's, over the tasks that have a request",
       [](const ReplayScore& score) -> Cell { return if_requested(score, score.saved_gb_hours); }}};
  Columns<ClassScore> columns;
  if (by_class) columns.append({{"class", text, "The class", &ClassScore::first}});
  return columns.append(figures, &ClassScore::second);
}

}  // namespace rq
