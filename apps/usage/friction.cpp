#include "rq/base/match.hpp"
#include "rq/friction/columns.hpp"
#include "rq/os/clock.hpp"
#include "usage/friction_text.hpp"
#include "usage/reports.hpp"

namespace rq::cli {
namespace {

struct FrictionCommand {
  /// The log to read in place of the site's sources.
  std::string file;
  std::string user;
  RangeFlags range;
  FrictionOptions options;
  /// Print only the hours of the week, or only the suggested limits.
  bool week = false;
  bool limits = false;
};

FrictionSource parse_friction_source(std::string_view text) {
  Strings names;
  for (const FrictionSource source :
       {FrictionSource::accounting, FrictionSource::samples, FrictionSource::ledger}) {
    if (text == names.emplace_back(name_of(source))) return source;
  }
  throw InputError("there is no source " + in_quotes(text) + suggest(text, names));
}

// "512" or "debug,normal=512".
void add_capacity(FrictionOptions& options, std::string_view text) {
  const auto [names, cores] =
      contains(text, "=") ? split_once(text, '=') : std::pair{std::string_view(), text};
  NodeGroup group{.cores = parse_count(cores, 1)};
  for (const std::string_view name : split_words(names, ", ")) group.partitions.emplace_back(name);
  if (group.partitions.empty()) group.partitions.emplace_back();
  for (const NodeGroup& earlier : options.groups) {
    if (has(earlier.partitions, "") || has(group.partitions, ""))
      throw InputError(
          "give one plain number for the whole cluster, or PARTITION,..=CORES for each group of partitions "
          "that share nodes");
    for (const std::string& name : group.partitions) {
      if (has(earlier.partitions, name))
        throw InputError(in_quotes(name) + " is in two --capacity groups; name each partition once");
    }
  }
  options.groups.push_back(std::move(group));
}

FrictionReport friction_asked_for(Program& program, const Flags::Parsed& parsed,
                                  const FrictionCommand& command) {
  const auto as_user = [&](Scope scope) {
    if (!command.user.empty()) scope.selector = scope.selector.where("user", {command.user});
    return scope;
  };
  if (command.file.empty()) {
    ReportInput input(program);
    return gather_friction(input, as_user(input.scope_of(parsed, command.range)), command.options);
  }
  const Scope scope = as_user(make_scope(parsed.words.empty() ? Selector{} : read_selector(parsed.words),
                                         command.range, os::now(), false));
  const FrictionQuery query{scope.selector, scope.range, scope.now, command.options};
  return friction_report(friction_in_file(command.file, query, start_progress), scope);
}

void print_friction(const FrictionReport& report, const FrictionCommand& command, const OutputOptions& output,
                    Console& console) {
  if (command.week) {
    Table table(friction_week_columns(), output, console);
    for (std::size_t hour = 0; hour < hours_in_week; ++hour)
      table.add({hour, report.overall.friction.week.at(hour)});
    table.finish();
  } else if (command.limits) {
    for (const std::string& table : report.suggested_limits) console.print("\n" + printable_lines(table));
    if (report.suggested_limits.empty()) console.note("there is no limit to suggest");
  } else if (has_heading(output) && output.columns.empty()) {
    return print_friction_page(report, console);
  } else {
    print_friction_table(report, output, console);
  }
  if (!report.has_figures()) console.note(report.verdict);
  for (const std::string& note : report.notes) console.note(note);
}

}  // namespace

FrictionReport gather_friction(ReportInput& input, const Scope& scope, const FrictionOptions& options) {
  const auto this_site = [&]() -> const Site& { return input.open_site(); };
  const FrictionQuery query{scope.selector, scope.range, scope.now, options};
  return friction_report(find_friction(input.ledger(), input.profile(), this_site, query, start_progress),
                         scope);
}

Exit run_friction(Program& program) {
  Flags flags("rq-usage friction", "Estimate how long other people waited while your jobs ran.",
              "rq-usage friction [--replay] [SELECTOR]\nrq-usage friction --from FILE --user NAME "
              "[--capacity CORES]");
  FrictionCommand command;
  flags.add("--from", "FILE", "Read an SWF log or saved accounting; by default all of it counts",
            command.file);
  flags.add("--source", "NAME",
            "accounting, samples or ledger; by default the first with other people's jobs",
            [&](const std::string& text) { command.options.source = parse_friction_source(text); });
  flags.add("--user", "NAME", "Your user name in the file or source; by default your login name",
            command.user);
  flags.add("--capacity", "[A,B=]CORES",
            "The cores of the cluster, or of partitions that share nodes (repeatable)",
            [&](const std::string& text) { add_capacity(command.options, text); });
  flags.add_switch("--replay", "Simulate backfill scheduling with and without your jobs",
                   command.options.replay);
  flags.add_switch("--week", "Print only a row for each hour of the week", command.week);
  flags.add_switch("--limits", "Print only the suggested [[limit]] tables", command.limits);
  add_range_flags(flags, command.range);
  const Flags::Parsed parsed = program.parse(flags);
  flags.exclude("--from", {"--source"});
  flags.exclude("--limits", {"--week", "--json", "--csv", "--parsable", "--columns"});
  program.offer_columns(command.week ? friction_week_columns().list() : friction_columns().list());

  const FrictionReport report = friction_asked_for(program, parsed, command);
  print_friction(report, command, program.output(), program.console());
  return report.unreachable && !report.has_figures() ? Exit::unreachable : Exit::done;
}

}  // namespace rq::cli
