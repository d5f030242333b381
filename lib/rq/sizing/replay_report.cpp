#include "rq/sizing/replay_report.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "rq/base/error.hpp"
#include "rq/input/records.hpp"
#include "rq/usage/waste_store.hpp"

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

SizingReplay replay_with_settings(const Site& site) {
  return SizingReplay({.failure_cost = site.profile().sizing.failure_cost});
}

void add_replay_row(Table& table, std::vector<Cell> cells, const ReplayScore& score) {
  const auto rate = [&](double failures) {
    return score.scored > 0 ? Cell(failures / static_cast<double>(score.scored)) : Cell();
  };
  const auto with_requests = [&](Cell cell) { return score.with_request > 0 ? cell : Cell(); };
  cells.insert(cells.end(),
               {score.scored, score.failures, rate(static_cast<double>(score.failures)),
                rate(score.expected_failures), score.wasted_gb_hours, with_requests(score.request_failures),
                with_requests(score.request_wasted_gb_hours), with_requests(score.saved_gb_hours)});
  table.add(cells);
}

}  // namespace

ReplayReport replay_trace(const Site& site, const std::string& path) {
  SizingReplay replay = replay_with_settings(site);
  TraceReader trace(path);
  Count rows = 0;
  Count unmeasured = 0;
  {
    Progress progress("replaying");
    while (const auto row = trace.next()) {
      replay.add(*row);
      if (row->peak == Bytes{}) ++unmeasured;
      progress.show(++rows, trace.text().progress());
    }
  }
  const std::string& name = trace.text().name();
  if (rows == unmeasured) {
    throw InputError(name + " has no row with a peak; a trace needs class, peak_bytes and runtime_s");
  }
  if (unmeasured > 0) {
    site.note(fmt::format("{}: left out {} without a peak", name, counted(unmeasured, "row")));
  }
  return {name, replay.by_class()};
}

ReplayReport replay_history(const Site& site, const Scope& scope) {
  ReplayReport report{scope.title};
  Progress progress("replaying");
  Count rows = 0;
  for (const SiteClass& job_class : own_classes(site.ledger(), scope.selector, scope.range)) {
    SizingReplay replay = replay_with_settings(site);
    for (const MeasuredPeak& past : measured_peaks(site.ledger(), job_class, scope.selector, scope.range)) {
      replay.add({job_class.name, past.input, past.granted, past.peak, past.elapsed});
      progress.show(++rows, std::nullopt);
    }
    report.classes[job_class.name] += replay.total();
  }
  return report;
}

std::vector<Column> replay_columns(bool by_class) {
  using enum ColumnKind;
  std::vector<Column> columns{
      {"scored", count, "Tasks that were sized: all but the first five of each class"},
      {"failures", count, "Attempts that would have been killed"},
      {"failure_rate", ratio, "Failures over scored tasks"},
      {"expected_failure_rate", ratio, "What rq expected beforehand", false},
      {"wasted_gb_hours", real, "By rq's sizes, with a GB of 10^9 bytes"},
      {"request_failures", count, "Failures of the recorded requests", false},
      {"request_wasted_gb_hours", real, "By the recorded requests"},
      {"saved_gb_hours", real, "Their waste less rq's, over the tasks that have a request"}};
  if (by_class) columns.insert(columns.begin(), {"class", text, "The class"});
  return columns;
}

void print_replay(const ReplayReport& report, bool by_class, const OutputOptions& output, Console& console) {
  Table table(replay_columns(by_class), output, console);
  ReplayScore total;
  for (const auto& [name, score] : report.classes) total += score;
  if (total.scored == 0) {
    console.note(fmt::format("too few samples: no class has more than {} measured jobs", min_sizing_samples));
  }
  if (output.format == Format::text && output.header) {
    console.print_line(console.styled("Replay of --mem auto over " + printable(report.title), Style::bold));
  }
  if (by_class) {
    for (const auto& [name, score] : report.classes) add_replay_row(table, {name}, score);
  } else {
    add_replay_row(table, {}, total);
  }
  table.finish();
}

}  // namespace rq
