#include <algorithm>
#include <span>

#include <fmt/format.h>

#include "rq/usage/waste_report.hpp"
#include "usage/reports.hpp"

namespace rq::cli {
namespace {

constexpr Count screenful_of_waste = 20;

struct WasteOptions {
  /// Without keys, each job has a row.
  Strings keys;
  WasteOrder order = WasteOrder::wasted;
  /// How many rows; 0 is all. By default aligned text shows a screenful, and the other formats all.
  std::optional<Count> top;
};

// The full names would push the fix off the screen.
void shorten_headings(Columns<WasteGroup>& columns) {
  for (Column& column : columns) {
    column.name = replace_all(replace_all(column.name, "_efficiency", ""), "_core_hours", "");
    column.name = replace_all(column.name, "_gb_hours", "_gb_h");
  }
}

void print_waste_heading(Program& program, const Scope& scope, const Waste& total, Count rows, Count shown) {
  Console& console = program.console();
  print_heading(
      program, fmt::format("Waste, {}: {}", scope.title, rows == 0 ? "no job ended" : describe_waste(total)));
  if (rows == 0 && scope.range != TimeRange{}) console.print_line("--since all looks further back.");
  if (shown < rows)
    console.print_line(fmt::format("The worst {} of {}; --top all shows the rest.", shown, rows));
}

void print_waste(Program& program, const ReportInput& input, const Scope& scope,
                 const WasteOptions& options) {
  const bool for_people = has_heading(program.output());
  Columns<WasteGroup> columns = waste_columns(options.keys);
  if (for_people && program.output().columns.empty()) shorten_headings(columns);
  Table table(columns, program.output(), program.console());
  const Count top = options.top.value_or(for_people && scope.selector.ids.empty() ? screenful_of_waste : 0);
  const auto begin = [&](const Waste& total, Count rows) {
    const Count shown = top == 0 ? rows : std::min(top, rows);
    if (for_people) print_waste_heading(program, scope, total, rows, shown);
    return static_cast<std::size_t>(shown);
  };

  if (options.keys.empty()) {
    const RankedJobs ranked = rank_jobs(input.ledger(), input.profile(), scope, options.order);
    const auto worst = std::span(ranked.ids).first(begin(ranked.total, std::ssize(ranked.ids)));
    visit_waste_of_jobs(input.ledger(), input.profile(), worst, scope.range,
                        [&](const WasteGroup& job) { table.add(job); });
  } else {
    const auto groups = waste_by(input.ledger(), input.profile(), scope, options.keys, options.order);
    Waste total;
    for (const WasteGroup& group : groups) total += group.waste;
    for (const WasteGroup& group : std::span(groups).first(begin(total, std::ssize(groups))))
      table.add(group);
  }
  table.finish();
}

}  // namespace

Exit run_waste(Program& program) {
  Flags flags("rq-usage waste", "Show what jobs held and did not use, worst first, and what to change.",
              "rq-usage waste [--by KEY,..] [SELECTOR]");
  WasteOptions options;
  RangeFlags range;
  flags.add("--by", "KEY,..", "job (the default), class, queue, name, account, user, state, pool or site",
            [&](const std::string& text) {
              options.keys = parse_waste_keys(join(options.keys, ",") + "," + text);
            });
  flags.add("--sort", "WHAT", "wasted (the default), idle, mem or failed",
            [&](const std::string& text) { options.order = parse_waste_order(text); });
  flags.add("--top", "N", "Only the worst N, or all; 20 in aligned text",
            [&](const std::string& text) { options.top = text == "all" ? 0 : parse_count(text, 1); });
  add_range_flags(flags, range);
  const Flags::Parsed parsed = program.parse(flags);
  program.offer_columns(waste_columns(options.keys));
  const ReportInput input(program);
  print_waste(program, input, input.scope_of(parsed, range), options);
  return Exit::done;
}

}  // namespace rq::cli
