#include "rq/friction/report_text.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/format.h>

#include "rq/friction/limits.hpp"

namespace rq {
namespace {

constexpr std::array heat_map_days{"Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"};

// The shape of a cell says as much as its colour.
struct HeatShade {
  const char* blocks;
  const char* ascii;
  Style style;
};
constexpr std::array heat_shades{HeatShade{" .", " .", Style::dim}, HeatShade{"░░", "--", Style::good},
                                 HeatShade{"▒▒", "++", Style::warning}, HeatShade{"▓▓", "**", Style::warning},
                                 HeatShade{"██", "##", Style::bad}};

std::string heat_cell(std::size_t level, const Console& console) {
  const HeatShade& shade = heat_shades.at(level);
  return console.styled(console.has_unicode() ? shade.blocks : shade.ascii, shade.style);
}

void print_heat_map(const WeekProfile& week, Console& console) {
  constexpr double levels = heat_shades.size() - 1;
  double most = 1;
  for (const Contention& hour : week) most = std::max(most, hour.mean_others_waiting().value_or(0));
  console.print_line(console.styled("Other people's jobs waiting, on average, by local hour", Style::bold));
  std::string line = "   ";
  for (int hour = 0; hour < 24; hour += 3) line += fmt::format("  {:02}  ", hour);
  console.print_line(line.substr(0, line.size() - 2));
  for (std::size_t day = 0; day < heat_map_days.size(); ++day) {
    line = fmt::format("{}  ", heat_map_days.at(day));
    for (std::size_t hour = 0; hour < 24; ++hour) {
      const auto waiting = week.at(day * 24 + hour).mean_others_waiting();
      line += waiting ? heat_cell(static_cast<std::size_t>(std::ceil(*waiting / most * levels)), console)
                      : console.styled(" ?", Style::dim);
    }
    console.print_line(line);
  }
  line = fmt::format("    {} none", heat_cell(0, console));
  for (std::size_t level = 1; level < heat_shades.size(); ++level) {
    const double top = most * static_cast<double>(level) / levels;
    line += fmt::format("  {} to {:.{}f}", heat_cell(level, console), top, most < 20 ? 1 : 0);
  }
  console.print_line(line + "  ? not observed");
}

void print_friction_paragraph(std::string_view text, Console& console) {
  constexpr std::size_t width = 100;
  const std::string safe = printable(text);
  std::string line;
  for (const std::string_view word : split_words(safe)) {
    if (!line.empty() && line.size() + word.size() >= width) console.print_line(std::exchange(line, {}));
    line += line.empty() ? "" : " ";
    line += word;
  }
  console.print_line(line);
}

void add_friction_row(Table& table, const FrictionReport& report, const NodeGroupFriction& pool) {
  const Friction& friction = pool.friction;
  const Contention& total = friction.total;
  const bool is_overall = &pool == &report.overall;
  const auto observed = [&](Cell cell) { return report.has_figures() ? cell : Cell(); };
  const auto once = [&](Cell cell) { return is_overall ? cell : Cell(); };
  table.add({is_overall ? Cell("all") : Cell(pool.name),
             pool.capacity,
             friction.utilisation(),
             total.my_share_of_busy(),
             total.my_share_of_queued(),
             observed(total.my_core_hours),
             observed(total.share_hours),
             friction.blocked_hours,
             pool.replay_hours,
             friction.idle_held_back_core_hours,
             observed(total.others_wait_hours),
             observed(total.my_wait_hours),
             observed(total.all_core_hours),
             is_overall ? Cell() : Cell(pool.queues),
             report.source == FrictionSource::none ? Cell() : Cell(name_of(report.source)),
             friction.coverage(),
             total.observed_hours,
             observed(friction.range.since),
             observed(friction.range.until),
             report.others_hidden,
             once(report.verdict),
             once(report.suggested_limits),
             once(report.notes)});
}

void print_friction_table(const FrictionReport& report, const OutputOptions& output, Console& console) {
  std::vector<Column> columns = friction_columns();
  for (Column& column : columns) {
    if (column.name == "replay_hours") column.in_text = report.overall.replay_hours.has_value();
    if (column.name == "idle_core_hours")
      column.in_text = report.overall.friction.idle_held_back_core_hours > 0;
  }
  Table table(std::move(columns), output, console);
  add_friction_row(table, report, report.overall);
  const bool repeats_overall =
      report.pools.size() == 1 && (output.format == Format::text || report.source == FrictionSource::file);
  for (const NodeGroupFriction& pool : report.pools) {
    if (!repeats_overall || !report.is_one_pool) add_friction_row(table, report, pool);
  }
  table.finish();
}

void print_limit_suggestions(const FrictionReport& report, Console& console) {
  if (report.suggested_limits.empty()) {
    if (report.overall.friction.total.share_hours > 0 && !shows_weekly_pattern(report.overall.friction.week))
      console.print_line("\nToo little of the week was observed to suggest limits.");
    return;
  }
  console.print_line();
  console.print_line(console.styled(
      "# For your profile. With others_waiting = N as well, a limit holds only while N jobs wait.",
      Style::bold));
  for (const std::string& table : report.suggested_limits) console.print("\n" + printable_lines(table));
}

}  // namespace

std::vector<Column> friction_columns() {
  using enum ColumnKind;
  return {
      {"queue", text, "The partitions that share a pool of nodes, or \"all\""},
      {"cores", count, "The pool's capacity"},
      {"busy", ratio, "Busy cores over capacity"},
      {"my_busy", ratio, "My part of the busy cores"},
      {"my_queued", ratio, "My part of the jobs that waited for resources"},
      {"core_hours", real, "What my jobs held"},
      {"share_hours", real, "Job-hours that others waited, times my part of the busy cores"},
      {"blocked_hours", real, "Job-hours that others waited with a job that my cores would have let start"},
      {"replay_hours", real, "Job-hours of others' waiting that a simulation without my jobs saves"},
      {"idle_core_hours", real, "Idle cores that work held back by my own limits could have used"},
      {"others_wait_hours", real, "Job-hours that others waited for resources", false},
      {"my_wait_hours", real, "Job-hours that I waited for resources", false},
      {"all_core_hours", real, "What everybody's jobs held", false},
      {"queues", text, "The profile's queues that lead to the pool", false},
      {"source", text, "accounting, samples, ledger or file", false},
      {"coverage", ratio, "The part of the range that was observed", false},
      {"observed_hours", real, "The time that was observed", false},
      {"since", instant, "The start of the range", false},
      {"until", instant, "Its end", false},
      {"others_hidden", text, "The site hides other people's jobs", false},
      {"verdict", text, "The result in words", false},
      {"suggested_limits", text, "[[limit]] tables for the profile", false},
      {"notes", text, "What was left out, and why", false}};
}

void print_friction(const FrictionReport& report, const OutputOptions& output, Console& console) {
  if (output.format != Format::text || !output.header || !output.columns.empty()) {
    print_friction_table(report, output, console);
    if (!report.has_figures()) console.note(report.verdict);
    for (const std::string& note : report.notes) console.note(note);
    return;
  }
  console.print_line(console.styled("Queue friction, " + printable(report.title), Style::bold));
  if (report.source != FrictionSource::none) print_friction_paragraph("From " + report.basis + ".", console);
  console.print_line();
  print_friction_paragraph(report.verdict, console);
  for (const std::string& note : report.notes) print_friction_paragraph(note, console);
  if (!report.has_figures()) return;
  console.print_line();
  print_friction_table(report, output, console);
  console.print_line();
  print_heat_map(report.overall.friction.week, console);
  print_limit_suggestions(report, console);
}

std::vector<Column> friction_week_columns() {
  using enum ColumnKind;
  return {{"day", text, "Mon to Sun"},
          {"hour", count, "The local hour, from 0"},
          {"observed_hours", real, "For how long that hour was observed, over all weeks"},
          {"others_waiting", real, "Other people's waiting jobs, on average"},
          {"my_busy", ratio, "My part of the busy cores"},
          {"share_hours", real, "Job-hours that others waited, times my part of the busy cores"}};
}

void print_friction_week(const WeekProfile& week, const OutputOptions& output, Console& console) {
  Table table(friction_week_columns(), output, console);
  for (std::size_t at = 0; at < week.size(); ++at) {
    const Contention& hour = week.at(at);
    table.add({heat_map_days.at(at / 24), static_cast<Count>(at % 24), hour.observed_hours,
               hour.mean_others_waiting(), hour.my_share_of_busy(),
               hour.observed_hours > 0 ? Cell(hour.share_hours) : Cell()});
  }
  table.finish();
}

}  // namespace rq
