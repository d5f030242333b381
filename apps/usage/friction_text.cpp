#include "usage/friction_text.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/format.h>

#include "rq/friction/columns.hpp"
#include "rq/friction/limits.hpp"
#include "rq/table/plain_text.hpp"

namespace rq::cli {
namespace {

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
  for (std::size_t day = 0; day < week_day_labels.size(); ++day) {
    line = fmt::format("{}  ", week_day_labels.at(day));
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

void print_limit_suggestions(const FrictionReport& report, Console& console) {
  if (report.suggested_limits.empty()) {
    if (report.overall.friction.total.share_hours > 0 && !shows_weekly_pattern(report.overall.friction.week))
      console.print_line("\nToo little of the week was observed to suggest limits.");
    return;
  }
  console.print_line();
  console.print_line(console.styled(
      "# For your profile. Add others_waiting = N to apply a limit only while N jobs of others wait.",
      Style::bold));
  for (const std::string& table : report.suggested_limits) console.print("\n" + printable_lines(table));
}

}  // namespace

void print_friction_table(const FrictionReport& report, const OutputOptions& output, Console& console) {
  Columns<FrictionRow> columns = friction_columns();
  columns["replay_hours"].in_text = report.overall.replay_hours.has_value();
  columns["idle_core_hours"].in_text = report.overall.friction.idle_held_back_core_hours > 0;
  Table table(columns, output, console);
  table.add({report, report.overall});
  const bool repeats_overall = report.is_one_group && report.groups.size() == 1 &&
                               (output.format == Format::text || report.source == FrictionSource::file);
  if (!repeats_overall) {
    for (const NodeGroupFriction& group : report.groups) table.add({report, group});
  }
  table.finish();
}

void print_friction_page(const FrictionReport& report, Console& console) {
  const auto paragraph = [&](std::string_view text) { console.print(wrap_words(text, 100)); };
  console.print_line(console.styled("Queue friction, " + printable(report.title), Style::bold));
  if (report.source != FrictionSource::none) paragraph("From " + report.basis + ".");
  console.print_line();
  paragraph(report.verdict);
  for (const std::string& note : report.notes) paragraph(note);
  if (!report.has_figures()) return;
  console.print_line();
  print_friction_table(report, {}, console);
  console.print_line();
  print_heat_map(report.overall.friction.week, console);
  print_limit_suggestions(report, console);
}

}  // namespace rq::cli
