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

}  // namespace rq::cli
