#include <algorithm>
#include <cmath>
#include <span>

#include <fmt/format.h>

#include "rq/table/plain_text.hpp"
#include "rq/usage/waste/report.hpp"
#include "usage/reports.hpp"

namespace rq::cli {
namespace {

constexpr Count screenful_of_waste = 20;
constexpr std::size_t terminal_line = 80;

struct WasteOptions {
  /// Without keys, each job has a row.
  Strings keys;
  WasteOrder order = WasteOrder::wasted;
  /// How many rows; 0 is all. By default aligned text shows a screenful, and the other formats all.
  std::optional<Count> top;
};

// Fits the figures into a terminal's width, with each fix on a line of its own.
void lay_out_for_people(Columns<WasteGroup>& columns, const Waste& total) {
  columns["fix"].below = true;
  const bool has_gpus = total.gpu.unused().has_value();
  const bool has_rates =
      std::abs(total.wasted_charge.value_or(0) - total.wasted_core_hours.value_or(0)) >= 0.005;
  columns["gpu_efficiency"].in_text = has_gpus;
  columns["wasted_charge"].in_text = has_rates;
  // The bar belongs with what the rows are ranked by.
  columns["wasted_charge"].bar = has_rates;
  columns["wasted_core_hours"].bar = !has_rates;
  columns["idle_core_hours"].in_text = !has_gpus && !has_rates;
  for (Column& column : columns) {
    column.name = replace_all(replace_all(column.name, "_efficiency", ""), "_core_hours", "");
    column.name = replace_all(replace_all(column.name, "_gb_hours", "_gb_h"), "wasted_charge", "charge");
  }
}

void print_waste_heading(Program& program, const Scope& scope, const Waste& total, Count rows, Count shown) {
  Console& console = program.console();
  const std::string heading =
      fmt::format("Waste, {}: {}", scope.title, rows == 0 ? "no job ended" : describe_waste(total));
  print_heading(program, std::string(trim(wrap_words(heading, terminal_line, ""))));
  if (rows == 0 && scope.range != TimeRange{}) console.print_line("--since all looks further back.");
  if (shown < rows)
    console.print_line(fmt::format("The worst {} of {}; --top all shows the rest.", shown, rows));
}

void print_waste(Program& program, ReportInput& input, const Scope& scope, const WasteOptions& options) {
  const bool for_people = has_heading(program.output());
  const Count top = options.top.value_or(for_people && scope.selector.ids.empty() ? screenful_of_waste : 0);
  std::optional<Table<WasteGroup>> table;
  const auto begin = [&](const Waste& total, Count rows) {
    const Count shown = top == 0 ? rows : std::min(top, rows);
    Columns<WasteGroup> columns = waste_columns(options.keys);
    if (for_people && program.output().columns.empty()) lay_out_for_people(columns, total);
    if (for_people) print_waste_heading(program, scope, total, rows, shown);
    table.emplace(columns, program.output(), program.console());
    if (rows == 0) note_no_match(program);
    return static_cast<std::size_t>(shown);
  };

  AdviceSource advice = input.advice();
  if (options.keys.empty()) {
    const RankedJobs ranked = rank_jobs(advice, scope, options.order, top == 0);
    const auto worst = std::span(ranked.jobs).first(begin(ranked.total, std::ssize(ranked.jobs)));
    visit_waste_of_jobs(advice, worst, scope.range, [&](const WasteGroup& job) { table->add(job); });
  } else {
    const auto groups = waste_by(advice, scope, options.keys, options.order);
    Waste total;
    for (const WasteGroup& group : groups) total += group.waste;
    for (const WasteGroup& group : std::span(groups).first(begin(total, std::ssize(groups))))
      table->add(group);
  }
  table->finish();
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
  flags.add("--sort", "WHAT", "wasted (the default), idle, mem, failed or gpu",
            [&](const std::string& text) { options.order = parse_waste_order(text); });
  flags.add("--top", "N", "Show the worst N, or all; by default 20, and all in formats for scripts",
            [&](const std::string& text) { options.top = text == "all" ? 0 : parse_count(text, 1); });
  add_range_flags(flags, range);
  const Flags::Parsed parsed = program.parse(flags);
  program.offer_columns(waste_columns(options.keys));
  ReportInput input(program);
  const Scope scope = input.scope_of(parsed, range);
  input.note_gaps(scope, PrunedJobs::missing);
  print_waste(program, input, scope, options);
  return Exit::done;
}

}  // namespace rq::cli
