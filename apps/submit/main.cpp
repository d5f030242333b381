#include "common/program.hpp"
#include "rq/jobs/cancel.hpp"
#include "rq/jobs/receipts.hpp"
#include "rq/jobs/submit.hpp"
#include "rq/jobs/update.hpp"
#include "rq/ledger/jobs.hpp"

namespace rq::cli {
namespace {

// Ids must exist; anything else means this site's own jobs.
Selector own_jobs(const Site& site, const Strings& words) {
  const Selector selector = read_selector(words);
  if (!selector.ids.empty()) selected_ids(site.ledger(), selector);
  return selector.ids.empty() ? selector.where("site", {site.name()}) : selector;
}

Exit cancel(Program& program, const Site& site, const Strings& words) {
  std::vector<Job> jobs = live_jobs(site.ledger(), own_jobs(site, words));
  require_own_site(site, jobs);
  std::vector<JobId> ids;
  ids.reserve(jobs.size());
  for (const Job& job : jobs) ids.push_back(job.id);
  try {
    if (!site.is_dry_run()) jobs = cancel_jobs(site, ids);
  } catch (const UnreachableError& error) {
    throw UnreachableError(std::string(error.what()) +
                           "\nThe cancellation is noted, and the next rq-watch carries it out");
  }
  print_cancellations(jobs, site.is_dry_run(), program.output(), program.console());
  return Exit::done;
}

void take_what_to_run(SubmitCommand& command, const Flags::Parsed& parsed) {
  if (!parsed.words.empty()) {
    command.script = parsed.words.front();
    command.words.assign(parsed.words.begin() + 1, parsed.words.end());
  } else {
    command.words = parsed.command.value_or(Strings{});
  }
  if (command.script.empty() &&
      (command.words.empty() ? command.batch.empty() : command.words.front().empty())) {
    throw InputError("there is nothing to run; name a script, or a command after --, or give --batch");
  }
}

Exit run(Program& program) {
  Flags flags("rq-submit", "Submit jobs to the queue that fits them, or update or cancel them.",
              "rq-submit REQUEST SCRIPT [ARG..]\nrq-submit REQUEST -- COMMAND [ARG..]\nrq-submit --batch "
              "FILE [SCRIPT]\n"
              "rq-submit --update SELECTOR [SIZE] [--queue NAME]\nrq-submit --cancel SELECTOR");
  SubmitCommand command;
  Strings after;
  Strings after_any;
  bool dry_run = false;
  bool updates = false;
  bool cancels = false;
  flags.add("--batch", "FILE", "Submit each row of a CSV, TSV or JSON Lines file; - is standard input",
            command.batch);
  flags.add_switch("--update", "Change the selected jobs that still wait", updates);
  flags.add_switch("--cancel", "Cancel the selected jobs", cancels);
  flags.add_switch("--dry-run", "Print what would be sent, and write nothing", dry_run);
  add_option_flags(flags, command.options, command.directives, true);
  flags.add("--after", "IDS", "Start when these jobs have succeeded",
            [&](const std::string& ids) { after.push_back(ids); });
  flags.add("--after-any", "IDS", "Start when these jobs have ended",
            [&](const std::string& ids) { after_any.push_back(ids); });
  flags.add_switch("--defer", "When a limit is full, wait in the ledger for rq-watch", command.defer);
  flags.add_switch("--wait", "Return when the jobs have ended", command.wait);
  flags.stop_at_first_word({"--update", "--cancel"});
  const Flags::Parsed parsed = program.parse(flags, false);
  flags.restrict("--update", {common_group, "Size"}, {"--queue", "--dry-run"});
  flags.restrict("--cancel", {common_group}, {"--dry-run"});
  flags.exclude("--input", {"--input-size"});
  check_consistent(command.options);
  program.offer_columns(updates ? update_columns() : receipt_columns());

  Site site = program.site(dry_run ? Writes::nothing : Writes::ledger);
  if (cancels) return cancel(program, site, parsed.words);
  if (updates) {
    const UpdateRequest amendment{command.options.request.flags, command.options.request.queues};
    return print_updates(update_jobs(site, own_jobs(site, parsed.words), amendment), dry_run,
                         program.output(), program.console());
  }
  take_what_to_run(command, parsed);
  if (!after.empty()) command.after = read_selector(after);
  if (!after_any.empty()) command.after_any = read_selector(after_any);
  command.output = program.output();
  return submit(site, std::move(command));
}

}  // namespace
}  // namespace rq::cli

int main(int argc, char** argv) { return rq::cli::run_main(argc, argv, "rq-submit", rq::cli::run); }
