#include "rq/friction/report_text.hpp"
#include "rq/os/clock.hpp"
#include "usage/friction_command.hpp"
#include "usage/reports.hpp"

namespace rq::cli {

Exit run_friction(Program& program) {
  Flags flags("rq-usage friction", "Estimate how long other people waited while your jobs ran.",
              "rq-usage friction [--replay] [SELECTOR]\nrq-usage friction --from FILE --user NAME "
              "[--capacity CORES]");
  FrictionCommand command;
  RangeFlags range;
  std::string user;
  flags.add("--from", "FILE", "Read an SWF log or a scheduler's dump; it has no default range", command.file);
  flags.add("--source", "NAME", "accounting, samples or ledger; by default the first that shows other people",
            [&](const std::string& text) { command.options.source = parse_friction_source(text); });
  flags.add("--user", "NAME", "Who you are in that source; by default your login name", user);
  flags.add("--capacity", "[A,B=]CORES",
            "The cores of the cluster, or of partitions that share nodes (repeatable)",
            [&](const std::string& text) { add_capacity(command.options, text); });
  flags.add_switch("--replay", "Simulate backfill scheduling with and without your jobs",
                   command.options.replay);
  flags.add_switch("--week", "List the heat map's 168 hours instead", command.week);
  flags.add_switch("--limits", "Print only the suggested [[limit]] tables", command.limits);
  add_range_flags(flags, range);
  const Flags::Parsed parsed = program.parse(flags);
  flags.exclude("--from", {"--source"});
  flags.exclude("--limits", {"--week", "--json", "--csv", "--parsable", "--columns"});
  program.offer_columns(command.week ? friction_week_columns() : friction_columns());
  command.output = program.output();

  Site site = program.site(Writes::cache);
  Scope scope = command.file.empty()
                    ? scope_of(site, parsed, range)
                    : make_scope(parsed.words.empty() ? Selector{} : read_selector(parsed.words), range,
                                 os::now(), false);
  if (!user.empty()) scope.selector = scope.selector.where("user", {user});
  return report_friction(site, scope, command);
}

}  // namespace rq::cli
