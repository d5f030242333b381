#include "rq/usage/summary.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "usage/digest.hpp"
#include "usage/reports.hpp"

namespace rq::cli {

Exit run_summary(Program& program) {
  Flags flags("rq-usage", "Report from the ledger: what was used, what was wasted, and who had to wait.",
              "rq-usage [summary] [--by KEY,..] [SELECTOR]\nrq-usage [--html FILE] [--mail] [--omit "
              "SECTION,..] [SELECTOR]\n"
              "rq-usage jobs | waste | sizing | friction [SELECTOR]\n"
              "rq-usage budgets | import [FILE..] | backup FILE | prune\nEach form has its own --help.");
  flags.example("rq-usage --by queue");
  flags.example("rq-usage jobs state=failed");
  flags.example("rq-usage waste --by class");
  Strings keys;
  RangeFlags range;
  flags.add("--by", "KEY,..", "queue, account, user, class, name, state, pool, site, day, week or month",
            [&](const std::string& text) { keys = parse_summary_keys(join(keys, ",") + "," + text); });
  DigestOptions digest;
  flags.add("--html", "FILE", "Write a page with usage, budgets, waste and friction; - prints it",
            digest.file);
  flags.add_switch("--mail", "Mail that page, with a plain text copy, to the profile's notify.email",
                   digest.mail);
  flags.add("--omit", "SECTION,..",
            "Leave out of the page and mail: usage, users, accounts, budgets, waste or friction",
            [&](const std::string& text) { digest.omitted.merge(parse_sections(text)); });
  add_range_flags(flags, range);
  const Flags::Parsed parsed = program.parse(flags);
  for (const char* const flag : {"--html", "--mail"}) {
    flags.exclude(flag, {"--by", "--json", "--csv", "--parsable", "--columns"});
  }
  if (flags.given("--omit") && !digest.mail && digest.file.empty())
    throw InputError("--omit is for --html and --mail");
  program.offer_columns(summary_columns(keys));

  ReportInput input(program);
  const Scope scope = input.scope_of(parsed, range);
  if (digest.mail || !digest.file.empty()) {
    deliver_digest(input, scope, digest, program.console());
    return Exit::done;
  }
  input.note_gaps(scope, has(keys, "name") ? PrunedJobs::missing : PrunedJobs::counted);
  const OutputOptions& output = program.output();
  const std::vector<UsageTotal> totals = summarise(input.ledger(), scope, keys);
  if (std::ranges::any_of(totals, &UsageTotal::lacks_cores)) program.console().note(cores_gap);
  double core_hours = 0;
  for (const UsageTotal& total : totals) core_hours += total.core_hours;
  print_heading(program, fmt::format("Usage, {}: {:.2f} core-hours", scope.title, core_hours));
  print_table(summary_columns(keys), totals, output, program.console());
  if (totals.empty()) note_no_match(program);
  if (!has_heading(output) || !output.columns.empty()) return Exit::done;
  const auto budgets = gather_budgets(input, scope.now);
  if (!budgets.empty()) program.console().print_line();
  print_budgets(program, budgets);
  return Exit::done;
}

}  // namespace rq::cli
