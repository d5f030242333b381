#include "rq/os/clock.hpp"
#include "rq/os/environment.hpp"
#include "rq/os/files.hpp"
#include "rq/usage/budgets.hpp"
#include "rq/usage/job_list.hpp"
#include "usage/reports.hpp"

namespace rq::cli {

Exit run_jobs(Program& program) {
  constexpr std::size_t most_jobs_in_detail = 20;
  Flags flags("rq-usage jobs", "List jobs, with what they asked for, got and used.",
              "rq-usage jobs [SELECTOR]");
  RangeFlags range;
  add_range_flags(flags, range);
  const Flags::Parsed parsed = program.parse(flags);
  program.offer_columns(job_list_columns());
  const ReportInput input(program);
  const Scope scope = input.scope_of(parsed, range);
  input.note_gaps(scope, PrunedJobs::missing);
  const bool for_people = has_heading(program.output()) && program.output().columns.empty();
  const std::size_t named = scope.selector.ids.size();
  const bool in_detail = for_people && named > 0 && named <= most_jobs_in_detail;
  if (for_people && named == 0) print_heading(program, "Jobs, " + scope.title);
  Table table(job_list_columns(), program.output(), program.console());
  std::string stories;
  const Count jobs = list_jobs(input.ledger(), scope, [&](const ListedJob& job) {
    table.add(job);
    if (in_detail) stories += "\n" + story_of(job, scope.now) + "\n";
  });
  table.finish();
  program.console().print(stories);
  if (jobs == 0) note_no_match(program);
  return Exit::done;
}

std::vector<BudgetForecast> gather_budgets(ReportInput& input, Instant now, TimeRange range) {
  const Profile& written = input.profile();
  if (!has_budgets(written)) return {};
  const Site& site = input.open_site();
  if (written.site.name.empty() || written.queues.empty()) require_scheduler(site);
  return budgets_at_end_of(site, range, now);
}

void print_budgets(Program& program, const std::vector<BudgetForecast>& budgets) {
  const char* const never = program.output().format == Format::text ? "not at this rate" : "";
  print_table(budget_columns(never), budgets, program.output(), program.console());
}

Exit run_budgets(Program& program) {
  Flags flags("rq-usage budgets", "Show each budget, its burn rate and the day it will run out.",
              "rq-usage budgets");
  refuse_words(program.parse(flags));
  program.offer_columns(budget_columns());
  ReportInput input(program);
  const auto budgets = gather_budgets(input, os::now());
  if (budgets.empty()) program.console().note("the profile has no budgets; see [[limit]] in rq-profile(5)");
  print_budgets(program, budgets);
  return Exit::done;
}

Exit run_backup(Program& program) {
  Flags flags("rq-usage backup", "Write a consistent copy of the ledger, even while it is in use.",
              "rq-usage backup FILE");
  const Flags::Parsed parsed = program.parse(flags);
  if (parsed.words.size() != 1) throw InputError("name one file for the backup");
  const SiteOptions options = program.site_options(Writes::cache);
  // A broken profile must not stand in the way of saving a ledger that was named.
  const bool is_named = !options.ledger.empty() || !os::variable("RQ_LEDGER").empty();
  const auto ledger = open_ledger(options, is_named ? Profile{} : load_profile(options));
  if (!ledger->exists()) throw InputError("there is no ledger at " + ledger->path().string());
  if (os::file_exists(parsed.words.front())) {
    throw InputError(in_quotes(parsed.words.front()) + " exists already; a backup never replaces a file");
  }
  ledger->back_up(std::filesystem::absolute(parsed.words.front()));
  return Exit::done;
}

}  // namespace rq::cli
