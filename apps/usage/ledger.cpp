#include "rq/os/clock.hpp"
#include "rq/usage/budgets.hpp"
#include "rq/usage/job_list.hpp"
#include "usage/reports.hpp"

namespace rq::cli {

Exit run_jobs(Program& program) {
  Flags flags("rq-usage jobs", "List jobs, with what they asked for, got and used.",
              "rq-usage jobs [SELECTOR]");
  RangeFlags range;
  add_range_flags(flags, range);
  const Flags::Parsed parsed = program.parse(flags);
  program.offer_columns(job_list_columns());
  Site site = program.site(Writes::cache);
  print_jobs(site.ledger(), scope_of(site, parsed, range), program.output(), program.console());
  return Exit::done;
}

Exit run_budgets(Program& program) {
  Flags flags("rq-usage budgets", "Show each budget, its burn rate and the day it will run out.",
              "rq-usage budgets");
  refuse_words(program.parse(flags));
  program.offer_columns(budget_columns());
  Site site = program.site(Writes::cache);
  const auto budgets = forecast_budgets(site, os::now());
  if (budgets.empty()) program.console().note("the profile has no budgets; see [[limit]] in rq-profile(5)");
  print_budgets(budgets, program.output(), program.console());
  return Exit::done;
}

Exit run_backup(Program& program) {
  Flags flags("rq-usage backup", "Write a consistent copy of the ledger, even while it is in use.",
              "rq-usage backup FILE");
  const Flags::Parsed parsed = program.parse(flags);
  if (parsed.words.size() != 1) throw InputError("name one file for the backup");
  Site site = program.site(Writes::cache);
  if (!site.ledger().exists()) throw InputError("there is no ledger at " + site.ledger().path().string());
  if (os::file_exists(parsed.words.front())) {
    throw InputError(in_quotes(parsed.words.front()) + " exists already; a backup never replaces a file");
  }
  site.ledger().back_up(std::filesystem::absolute(parsed.words.front()));
  return Exit::done;
}

}  // namespace rq::cli
