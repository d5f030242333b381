#include "rq/prune/prune.hpp"

#include <fmt/format.h>

#include "rq/os/clock.hpp"
#include "usage/reports.hpp"

namespace rq::cli {

Exit run_prune(Program& program) {
  Flags flags("rq-usage prune", "Drop old jobs after a backup, and keep their daily totals.",
              "rq-usage prune --until WHEN [--dry-run]");
  std::string when;
  bool dry_run = false;
  flags.add("--until", "WHEN", "Drop the jobs that ended before this date or age: 2026-03-01, 365d", when);
  flags.add_switch("--dry-run", "Count those jobs, and drop nothing", dry_run);
  refuse_words(program.parse(flags));
  program.offer_columns(prune_columns());
  if (when.empty())
    throw InputError("say which jobs to drop, as in --until 365d for those that ended over a year ago");
  const Instant now = os::now();
  const Instant until = parse_when(when, now, distant_future);

  const ReportInput input(program, dry_run ? Writes::nothing : Writes::ledger);
  Ledger& ledger = input.ledger();
  if (!ledger.exists()) throw InputError("there is no ledger at " + ledger.path().string());
  check_prune_time(input.profile(), until, now);
  const PruneResult result =
      dry_run ? preview_prune(ledger, until) : prune(ledger, until, now, start_progress);
  Console& console = program.console();
  if (dry_run) console.note("this is a dry run, and nothing was dropped");
  if (result.kept > 0)
    console.note(fmt::format("keeping {}, since a job stays while it is unfinished or another job needs it",
                             counted(result.kept, "older job")));
  if (result.with_keys > 0)
    console.note(fmt::format("pruning forgets the keys of {}, so the same work can be submitted again",
                             counted(result.with_keys, "job")));
  if (!result.warning.empty()) console.note("the ledger's file could not be made smaller: " + result.warning);
  print_table(prune_columns(), {result}, program.output(), console);
  return Exit::done;
}

}  // namespace rq::cli
