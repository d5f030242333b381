#include "rq/usage/budgets.hpp"

#include "rq/os/clock.hpp"
#include "usage/reports.hpp"

namespace rq::cli {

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
  Flags flags("rq-usage budgets", "Show each budget, how fast it is spent and the day it will run out.",
              "rq-usage budgets");
  refuse_words(program.parse(flags));
  program.offer_columns(budget_columns());
  ReportInput input(program);
  const auto budgets = gather_budgets(input, os::now());
  if (budgets.empty()) program.console().note("the profile has no budgets; see [[limit]] in rq-profile(5)");
  print_budgets(program, budgets);
  return Exit::done;
}

}  // namespace rq::cli
