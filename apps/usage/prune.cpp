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
  flags.add("--until", "WHEN", "Drop the jobs that ended before 2026-03-01, or before 365d ago", when);
  flags.add_switch("--dry-run", "Only count them", dry_run);
  refuse_words(program.parse(flags));
  program.offer_columns(prune_columns());
  if (when.empty()) throw InputError("say which jobs are old, as in --until 365d");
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
    console.note(fmt::format("left alone: {} that are unfinished, or that other jobs need",
                             counted(result.kept, "older job")));
  if (result.with_keys > 0)
    console.note(fmt::format("with them go the keys of {}, which can then be submitted again",
                             counted(result.with_keys, "job")));
  if (!result.warning.empty()) console.note("the file keeps its size: " + result.warning);
  print_table(prune_columns(), {result}, program.output(), console);
  return Exit::done;
}

}  // namespace rq::cli
