#include "rq/sizing/replay_report.hpp"

#include <fmt/format.h>

#include "rq/base/error.hpp"
#include "rq/input/records.hpp"
#include "rq/sizing/store.hpp"

namespace rq {
namespace {

class TraceReader {
 public:
  explicit TraceReader(const std::string& path)
      : records_(TextReader::open(path), fields(), RecordReader::UnknownColumns::ignore) {}

  const TextReader& text() const { return records_.text(); }

  /// A task that was not measured has a peak of zero.
  std::optional<ReplayRow> next() {
    if (!records_.next()) return std::nullopt;
    const Bytes peak = size(peak_bytes).value_or(Bytes{});
    if (peak == Bytes{}) return ReplayRow{};
    return ReplayRow{required(job_class), size(input_bytes), size(requested_bytes), peak, runtime()};
  }

 private:
  enum Field : std::size_t { job_class, input_bytes, requested_bytes, peak_bytes, runtime_s };

  static std::vector<RecordField> fields() {
    using enum RecordField::Kind;
    return {{"class"},
            {"input_bytes", quantity, {"input_size"}},
            {"requested_bytes", quantity, {"requested_mem_bytes"}},
            {"peak_bytes", quantity, {"peak_mem_bytes"}},
            {"runtime_s", quantity, {"elapsed_s"}}};
  }

  [[noreturn]] void reject(Field field, std::string_view expected) const {
    throw InputError(fmt::format("{}: {} is {}; write {}", records_.where(), fields().at(field).name,
                                 in_quotes(records_[field].text), expected));
  }

  std::string_view required(Field field) const {
    if (!records_[field].text.empty()) return records_[field].text;
    throw InputError(fmt::format("{}: {} is missing; a trace needs class, peak_bytes and runtime_s",
                                 records_.where(), fields().at(field).name));
  }

  std::optional<Bytes> size(Field field) const {
    const std::string_view text = records_[field].text;
    if (text.empty() || text == "-" || equal_ignoring_case(text, "NA")) return std::nullopt;
    if (const auto bytes = to_bytes(text, Bytes{1})) return bytes;
    const auto number = to_real(text);
    if (!number || *number < 0 || *number > static_cast<double>(max_bytes.count())) {
      reject(field, "a number of bytes, or a size such as 4G");
    }
    return Bytes{round_up(*number)};
  }

  std::chrono::duration<double> runtime() const {
    const std::string_view text = required(runtime_s);
    if (const auto seconds = to_real(trim(text.substr(0, text.size() - (text.ends_with('s') ? 1 : 0))))) {
      const std::chrono::duration<double> runtime{*seconds};
      if (runtime >= 0s && runtime <= max_duration) return runtime;
    } else if (const auto duration = to_duration(text)) {
      return *duration;
    }
    reject(runtime_s, "a number of seconds, or a duration such as 1h30m");
  }

  RecordReader records_;
};

Cell per_scored_task(const ReplayScore& score, double failures) {
  return score.scored > 0 ? Cell(failures / static_cast<double>(score.scored)) : Cell();
}

Cell if_requested(const ReplayScore& score, const Cell& cell) {
  return score.with_request > 0 ? cell : Cell();
}

}  // namespace

ReplayReport replay_trace(const std::string& path, const SizingSettings& settings,
                          const ProgressStarter& start_stage) {
  SizingReplay replay(settings);
  TraceReader trace(path);
  Count rows = 0;
  Count unmeasured = 0;
  const ProgressCallback progress = start_stage("replaying");
  while (const auto row = trace.next()) {
    replay.add(*row);
    if (row->peak == Bytes{}) ++unmeasured;
    progress(++rows, trace.text().progress());
  }
  const std::string& name = trace.text().name();
  if (rows == unmeasured) {
    throw InputError(name + " has no row with a peak; a trace needs class, peak_bytes and runtime_s");
  }
  return {name, replay.by_class(), unmeasured};
}

ReplayReport replay_history(Ledger& ledger, const SizingSettings& settings, const Scope& scope,
                            const ProgressStarter& start_stage) {
  ReplayReport report{scope.title};
  const ProgressCallback progress = start_stage("replaying");
  Count rows = 0;
  for (const SiteClass& job_class : own_classes(ledger, scope.selector, scope.range)) {
    SizingReplay replay(settings);
    for (const MeasuredPeak& past : measured_peaks(ledger, job_class, scope.selector, scope.range)) {
      replay.add({job_class.name, past.input, past.granted, past.peak, past.elapsed});
      progress(++rows, std::nullopt);
    }
    report.classes[job_class.name] += replay.total();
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
      {"expected_failure_rate", ratio, "What rq expected beforehand",
       [](const ReplayScore& score) -> Cell { return per_scored_task(score, score.expected_failures); },
       false},
      {"wasted_gb_hours", real, "By rq's sizes, with a GB of 10^9 bytes", &ReplayScore::wasted_gb_hours},
      {"request_failures", count, "Failures of the recorded requests",
       [](const ReplayScore& score) -> Cell { return if_requested(score, score.request_failures); }, false},
      {"request_wasted_gb_hours", real, "By the recorded requests",
       [](const ReplayScore& score) -> Cell { return if_requested(score, score.request_wasted_gb_hours); }},
      {"saved_gb_hours", real, "Their waste less rq's, over the tasks that have a request",
       [](const ReplayScore& score) -> Cell { return if_requested(score, score.saved_gb_hours); }}};
  Columns<ClassScore> columns;
  if (by_class) columns.append({{"class", text, "The class", &ClassScore::first}});
  return columns.append(figures, &ClassScore::second);
}

}  // namespace rq
