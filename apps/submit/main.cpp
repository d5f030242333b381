#include "common/program.hpp"
#include "common/waiting.hpp"
#include "rq/jobs/cancel.hpp"
#include "rq/jobs/submit.hpp"
#include "rq/jobs/update.hpp"
#include "rq/ledger/jobs.hpp"
#include "rq/site/dry_run.hpp"
#include "submit/receipts.hpp"

namespace rq::cli {
namespace {

Exit cancel(Program& program, const Site& site, const Selector& selector, bool dry_run) {
  std::vector<Job> jobs = live_jobs(site.ledger(), selector);
  require_own_site(site, jobs);
  std::vector<JobId> ids;
  ids.reserve(jobs.size());
  for (const Job& job : jobs) ids.push_back(job.id);
  try {
    if (!dry_run) jobs = cancel_jobs(site, ids);
  } catch (const UnreachableError& error) {
    throw UnreachableError(std::string(error.what()) +
                           "\nThe cancellation is noted, and the next rq-watch carries it out");
  }
  print_cancellations(jobs, dry_run, program.output(), program.console());
  return Exit::done;
}

Exit submit_and_print(Program& program, Site site, SubmitRequest request, bool dry_run, bool waits) {
  Console& console = program.console();
  const bool is_batch = !request.batch.empty();
  std::optional<Receipts> receipts;
  std::optional<Progress> progress(std::in_place, "reading");
  std::vector<JobId> ids;
  const auto show_progress = [&](Count done, std::optional<double> share) { progress->show(done, share); };
  const auto start = [&](const SubmitSummary& summary) {
    progress.emplace("submitting");
    receipts.emplace(
        console, program.output(),
        Receipts::Options{summary.several, is_batch, dry_run, dry_run ? next_job_id(site.ledger()) : 0});
  };
  const auto print = [&](std::span<const OutgoingJob> jobs) {
    for (const OutgoingJob& outgoing : jobs) {
      receipts->add(outgoing);
      if (outgoing.has_job()) ids.push_back(outgoing.job.id);
    }
    console.flush();
  };
  if (dry_run) site = dry_run_site(site, [&](const Invocation& call) { receipts->preview(call); });
  const SubmitSummary summary =
      submit(site, std::move(request), {show_progress, start, show_progress, print});
  progress.reset();
  const Exit status = receipts->finish();
  if (dry_run || !(waits || summary.waits)) return status;

  console.flush();
  const Exit awaited = await_jobs(program, site, ids);
  // Waiting settles a submission that had no answer.
  const bool all_may_exist = status == Exit::unreachable && std::ssize(ids) == summary.jobs;
  return status == Exit::done || all_may_exist ? awaited : status;
}

void take_what_to_run(SubmitRequest& request, const Flags::Parsed& parsed) {
  if (!parsed.words.empty()) {
    request.script = parsed.words.front();
    request.words.assign(parsed.words.begin() + 1, parsed.words.end());
  } else {
    request.words = parsed.command.value_or(Strings{});
  }
  // A directive such as --wrap may hold the command.
  if (request.directives.empty()) require_something_to_run(request);
}

Exit run(Program& program) {
  Flags flags("rq-submit", "Submit jobs to the queue that fits them, or update or cancel them.",
              "rq-submit REQUEST SCRIPT [ARG..]\nrq-submit REQUEST -- COMMAND [ARG..]\nrq-submit --batch "
              "FILE [SCRIPT]\n"
              "rq-submit --update SELECTOR [SIZE] [--queue NAME]\nrq-submit --cancel SELECTOR");
  SubmitRequest request;
  Strings after;
  Strings after_any;
  bool dry_run = false;
  bool updates = false;
  bool cancels = false;
  bool waits = false;
  flags.add("--batch", "FILE", "Submit each row of a CSV, TSV or JSON Lines file; - is standard input",
            request.batch);
  flags.add_switch("--update", "Change the selected jobs that still wait", updates);
  flags.add_switch("--cancel", "Cancel the selected jobs", cancels);
  flags.add_switch("--dry-run", "Print what would be sent, and write nothing", dry_run);
  add_option_flags(flags, request.options, request.directives, true);
  flags.add("--after", "IDS", "Start when these jobs have succeeded",
            [&](const std::string& ids) { after.push_back(ids); });
  flags.add("--after-any", "IDS", "Start when these jobs have ended",
            [&](const std::string& ids) { after_any.push_back(ids); });
  flags.add_switch("--defer", "When a limit is full, wait in the ledger for rq-watch", request.defer);
  flags.add_switch("--wait", "Return when the jobs have ended", waits);
  flags.stop_at_first_word({"--update", "--cancel"});
  const Flags::Parsed parsed = program.parse(flags, false);
  flags.restrict("--update", {common_group, "Size"}, {"--queue", "--dry-run"});
  flags.restrict("--cancel", {common_group}, {"--dry-run"});
  flags.exclude("--input", {"--input-size"});
  check_consistent(request.options);
  program.offer_columns(updates ? update_columns().list() : receipt_columns().list());

  const auto open = [&] {
    return program.open_site(dry_run ? Writes::nothing : Writes::ledger, Reach::queues);
  };
  if (cancels || updates) {
    const Selector named = read_selector(parsed.words);
    const Site site = open();
    const Selector selector = own_jobs(site, named);
    if (cancels) return cancel(program, site, selector, dry_run);
    const UpdateRequest change{request.options.request.flags, request.options.request.queues};
    return print_updates(update_jobs(dry_run ? dry_run_site(site) : site, selector, change), dry_run,
                         program.output(), program.console());
  }
  take_what_to_run(request, parsed);
  if (!after.empty()) request.after = read_selector(after);
  if (!after_any.empty()) request.after_any = read_selector(after_any);
  return submit_and_print(program, open(), std::move(request), dry_run, waits);
}

}  // namespace
}  // namespace rq::cli

int main(int argc, char** argv) { return rq::cli::run_main(argc, argv, "rq-submit", rq::cli::run); }
