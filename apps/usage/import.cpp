#include "rq/import/sources.hpp"
#include "usage/reports.hpp"

namespace rq::cli {

Exit run_import(Program& program) {
  Flags flags("rq-usage import", "Bring in jobs from the scheduler's history, or from its dumps and logs.",
              "rq-usage import [--since WHEN] [--account NAME] [--all-users]\n"
              "rq-usage import [--site NAME] [--user NAME] FILE..");
  ImportOptions options;
  flags.add("--account", "NAME", "Only this account's jobs", options.account);
  flags.add_switch("--all-users", "Other people's jobs too; they stay out of limits and sizing",
                   options.all_users);
  flags.add("--site", "NAME", "The cluster that the files are from, if it is not this one", options.site);
  flags.add("--user", "NAME", "Your name in the files, if it is not your login name", options.user);
  add_range_flags(flags, options.range);
  const Flags::Parsed parsed = program.parse(flags);
  options.files = parsed.words;
  if (parsed.command)
    options.files.insert(options.files.end(), parsed.command->begin(), parsed.command->end());
  program.offer_columns(import_columns());
  Site site = program.site(Writes::ledger);
  return import_jobs(site, options, program.output());
}

}  // namespace rq::cli
