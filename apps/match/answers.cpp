#include "match/answers.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "rq/jobs/report.hpp"

namespace rq::cli {
namespace {

std::string verdict_word(QueueVerdict::Outcome outcome, const Console* colours) {
  constexpr std::array<std::pair<const char*, Style>, 4> words{
      {{"won", Style::good}, {"lost", Style::plain}, {"full", Style::warning}, {"no fit", Style::warning}}};
  const auto& [word, style] = words.at(static_cast<std::size_t>(outcome));
  const std::string padded = fmt::format("{:6}", word);
  return colours != nullptr ? colours->styled(padded, style) : padded;
}

// With a format for scripts, the explanation goes to standard error.
void print_explanation(const Explanation& explanation, bool as_text, Console& console) {
  const auto& [steps, verdicts, placement] = explanation;
  Strings lines;
  for (const std::string& step : steps) lines.push_back(printable(step));
  std::size_t width = 0;
  for (const QueueVerdict& verdict : verdicts) width = std::max(width, verdict.queue->name.size());
  if (!verdicts.empty()) lines.emplace_back("queues:");
  for (const QueueVerdict& verdict : verdicts) {
    lines.push_back(fmt::format("  {:{}}  {}  {}", printable(verdict.queue->name), width,
                                verdict_word(verdict.outcome, as_text ? &console : nullptr),
                                printable(verdict.detail)));
  }
  if (placement.status == Placed::yes) {
    lines.push_back(
        printable(fmt::format("grant: {} in queue {}", describe(placement.grant), placement.queue->name)));
  } else if (!placement.reasons.empty() && (verdicts.empty() || !placement.suggested_flags.empty())) {
    lines.push_back(printable(fmt::format("{}: {}", name_of(placement.status), placement.reasons.back())));
  }
  if (as_text) return console.print_line(join(lines, "\n") + "\n");
  for (const std::string& line : lines) console.note(line);
}

Columns<LiveQueue> room_columns() {
  Columns<LiveQueue> columns{
      {"queue", ColumnKind::text, "", [](const LiveQueue& row) -> Cell { return row.queue->name; }},
      {"fits_now", ColumnKind::count, "", &LiveQueue::fits_now, true, true}};
  columns.append(free_columns());
  columns["free_cores"].bar = columns["waiting"].bar = false;
  return columns;
}

}  // namespace

Exit print_match(Program& program, const Site& site, MatchRequest request, bool explain) {
  Console& console = program.console();
  const bool as_text = program.output().format == Format::text;
  const bool is_batch = !request.batch.empty();
  const Columns<PlacementRow> columns =
      request.live ? live_placement_columns(is_batch) : placement_columns(is_batch);
  // Made at the first row, so that a request with a mistake prints no header.
  std::optional<Table<PlacementRow>> table;
  const auto rows = [&]() -> Table<PlacementRow>& {
    return table ? *table : table.emplace(columns, program.output(), console);
  };
  std::optional<Progress> progress(std::in_place, "reading");
  Strings reasons;
  MatchListener listener{
      .placed =
          [&](const PlacementRow& row) {
            rows().add(row);
            if (as_text && !is_batch && !explain)
              reasons.insert(reasons.end(), row.reasons->begin(), row.reasons->end());
          },
      .reading = [&](Count done, std::optional<double> share) { progress->show(done, share); },
      .before_waiting = [&] { console.flush(); }};
  if (explain)
    listener.explained = [&](const Explanation& steps) { print_explanation(steps, as_text, console); };
  std::vector<LiveQueue> live_queues;
  if (as_text && program.output().columns.empty())
    listener.seen_live = [&](std::vector<LiveQueue> queues) { live_queues = std::move(queues); };
  // Whoever asks for the count expects a record to stand for several jobs.
  request.merge_alike = as_text || has(word_list(lower_case(program.output().columns), ", "), "count");
  const Exit status = match(site, std::move(request), listener);
  progress.reset();
  rows().finish();
  if (!live_queues.empty()) {
    console.print_line();
    print_table(room_columns(), live_queues, program.output(), console);
  }
  for (const std::string& reason : reasons) console.note(reason);
  return status;
}

}  // namespace rq::cli
