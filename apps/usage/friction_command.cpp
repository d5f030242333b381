#include "usage/friction_command.hpp"

#include <algorithm>

#include "rq/base/error.hpp"
#include "rq/base/match.hpp"
#include "rq/friction/report_text.hpp"

namespace rq {

FrictionSource parse_friction_source(std::string_view text) {
  Strings names;
  for (const FrictionSource source :
       {FrictionSource::accounting, FrictionSource::samples, FrictionSource::ledger}) {
    if (text == names.emplace_back(name_of(source))) return source;
  }
  throw InputError("there is no source " + in_quotes(text) + suggest(text, names));
}

void add_capacity(FrictionOptions& options, std::string_view text) {
  const auto [names, cores] =
      contains(text, "=") ? split_once(text, '=') : std::pair{std::string_view(), text};
  NodeGroup pool{.cores = parse_count(cores, 1)};
  for (const std::string_view name : split_words(names, ", ")) pool.partitions.emplace_back(name);
  if (pool.partitions.empty()) pool.partitions.emplace_back();
  for (const NodeGroup& earlier : options.pools) {
    if (has(earlier.partitions, "") || has(pool.partitions, ""))
      throw InputError("give one plain number for the whole cluster, or PARTITION,..=CORES for each pool");
    for (const std::string& name : pool.partitions) {
      if (has(earlier.partitions, name)) throw InputError(in_quotes(name) + " is in two pools");
    }
  }
  options.pools.push_back(std::move(pool));
}

Exit report_friction(const Site& site, const Scope& scope, const FrictionCommand& command) {
  const FrictionQuery query{scope.selector, scope.range, scope.now, command.options};
  const FrictionReport report = friction_report(
      command.file.empty() ? find_friction(site, query) : friction_in_file(command.file, query), scope);
  Console& console = site.console();
  if (command.week) {
    print_friction_week(report.overall.friction.week, command.output, console);
  } else if (command.limits) {
    for (const std::string& table : report.suggested_limits) console.print("\n" + printable_lines(table));
    if (report.suggested_limits.empty()) console.note("there is no limit to suggest");
  } else {
    print_friction(report, command.output, console);
  }
  if (command.week || command.limits) {
    if (!report.has_figures()) console.note(report.verdict);
    for (const std::string& note : report.notes) console.note(note);
  }
  return report.unreachable && !report.has_figures() ? Exit::unreachable : Exit::done;
}

}  // namespace rq
