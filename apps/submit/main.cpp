#include "common/program.hpp"
#include "common/waiting.hpp"
#include "rq/jobs/bundle.hpp"
#include "rq/jobs/cancel.hpp"
#include "rq/jobs/submit.hpp"
#include "rq/jobs/update/update.hpp"
#include "rq/jobs/waiting/again.hpp"
#include "rq/ledger/jobs.hpp"
#include "rq/ledger/scratch.hpp"
#include "rq/site/dry_run.hpp"
#include "rq/watch/watcher.hpp"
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

/// The jobs of one command, as they are printed.
struct Submitted {
  std::vector<JobId> ids;
  bool needs_passes = false;

  void add(std::span<const OutgoingJob> jobs, Receipts& receipts) {
    for (const OutgoingJob& outgoing : jobs) {
      receipts.add(outgoing);
      if (outgoing.has_job()) ids.push_back(outgoing.job.id);
      needs_passes = needs_passes || outgoing.needs_passes();
    }
  }
};

Exit wait_or_hand_over(Program& program, Site& site, const Submitted& submitted, Count jobs, Exit status,
                       bool waits) {
  program.console().flush();
  if (!waits) {
    if (submitted.needs_passes) see_to_passes(site);
    return status;
  }
  const Exit awaited = await_jobs(program, site, submitted.ids);
  // Waiting settles a submission that had no answer.
  const bool all_may_exist = status == Exit::unreachable && std::ssize(submitted.ids) == jobs;
  return status == Exit::done || all_may_exist ? awaited : status;
}

Exit submit_and_print(Program& program, Site site, SubmitRequest request, bool dry_run, bool waits) {
  Console& console = program.console();
  const bool is_batch = !request.batch.empty();
  std::optional<Receipts> receipts;
  std::optional<Progress> progress(std::in_place, "reading");
  Submitted submitted;
  const auto show_progress = [&](Count done, std::optional<double> share) { progress->show(done, share); };
  const auto start = [&](const SubmitSummary& summary) {
    progress.emplace("submitting");
    receipts.emplace(
        console, program.output(),
        Receipts::Options{summary.several, is_batch, dry_run, dry_run ? next_job_id(site.ledger()) : 0});
  };
  const auto print = [&](std::span<const OutgoingJob> jobs) {
    submitted.add(jobs, *receipts);
    console.flush();
  };
  if (dry_run) site = dry_run_site(site, [&](const Invocation& call) { receipts->preview(call); });
  const SubmitSummary summary =
      submit(site, std::move(request), {show_progress, start, show_progress, print});
  progress.reset();
  const Exit status = receipts->finish();
  return dry_run ? status
                 : wait_or_hand_over(program, site, submitted, summary.jobs, status, waits || summary.waits);
}

Exit again(Program& program, Site site, const Selector& selector, const UpdateRequest& change, bool dry_run,
           bool waits) {
  if (dry_run) {
    site = dry_run_site(site);
    recall_into_scratch(site.ledger(), site.history(), selector, site.now() - script_kept);
  }
  const std::vector<OutgoingJob> jobs = run_again(site, selector, change);
  Receipts receipts(
      program.console(), program.output(),
      {.several = jobs.size() > 1, .dry_run = dry_run, .first_made_up = next_job_id(site.ledger())});
  Submitted submitted;
  submitted.add(jobs, receipts);
  const Exit status = receipts.finish();
  if (jobs.empty()) program.console().note("no job to run again matches");
  return dry_run ? status : wait_or_hand_over(program, site, submitted, std::ssize(jobs), status, waits);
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
  Flags flags(
      "rq-submit", "Submit jobs to the queue that fits them, and update, cancel or repeat them.",
      "rq-submit REQUEST SCRIPT [ARG..]\nrq-submit REQUEST -- COMMAND [ARG..]\nrq-submit --batch "
      "FILE [SCRIPT]\nrq-submit REQUEST --each SHEET -- COMMAND [ARG..]\nrq-submit --again SELECTOR [SIZE]\n"
      "rq-submit --update SELECTOR [SIZE] [--queue NAME]\nrq-submit --cancel SELECTOR");
  SubmitRequest request;
  bool dry_run = false;
  bool updates = false;
  bool cancels = false;
  bool repeats = false;
  bool waits = false;
  flags.add("--batch", "FILE", "Submit each row of a CSV, TSV or JSON Lines file; - is standard input",
            request.batch);
  flags.add("--each", "SHEET", "Submit a job for each row of your own table; {column} is its value",
            request.batch);
  flags.add_switch("--again", "Run the selected jobs that did not succeed once more", repeats);
  flags.add_switch("--update", "Change the selected jobs that still wait", updates);
  flags.add_switch("--cancel", "Cancel the selected jobs", cancels);
  flags.add_switch("--dry-run", "Print what would be sent, and write nothing", dry_run);
  add_option_flags(flags, request.options, request.directives, true);
  flags.add_switch("--defer", "When a limit is full, wait in the ledger for rq-watch", request.defer);
  flags.add_switch("--wait", "Return when the jobs have ended", waits);
  flags.stop_at_first_word({"--update", "--cancel", "--again"});
  const Flags::Parsed parsed = program.parse(flags, false);
  flags.restrict("--update", {common_group, "Size"}, {"--queue", "--priority", "--dry-run"});
  flags.restrict("--again", {common_group, "Size"},
                 {"--queue", "--priority", "--dry-run", "--wait", "--defer"});
  flags.exclude("--each", {"--batch"});
  flags.restrict("--cancel", {common_group}, {"--dry-run"});
  flags.exclude("--input", {"--input-size"});
  check_consistent(request.options);
  program.offer_columns(updates ? update_columns().list() : receipt_columns().list());

  const auto open = [&] {
    return program.open_site(dry_run ? Writes::nothing : Writes::ledger, Reach::queues);
  };
  if (cancels || updates || repeats) {
    const Selector named = read_selector(parsed.words);
    const Site site = open();
    const Selector selector = own_jobs(site, named);
    if (cancels) return cancel(program, site, selector, dry_run);
    const Request& asked = request.options.request;
    const UpdateRequest change{asked.flags, asked.queues, asked.priority, flags.given("--profile")};
    if (repeats) return again(program, site, selector, change, dry_run, waits);
    return print_updates(update_jobs(dry_run ? dry_run_site(site) : site, selector, change), dry_run,
                         program.output(), program.console());
  }
  request.is_sheet = flags.given("--each");
  take_what_to_run(request, parsed);
  for (const auto& [flag, words] :
       {std::pair{"--after", &request.options.after}, {"--after-any", &request.options.after_any}}) {
    *words = selector_words(*words);
    if (flags.given(flag) && !request.is_sheet) Selector::parse(*words);
  }
  return submit_and_print(program, open(), std::move(request), dry_run, waits);
}

}  // namespace
}  // namespace rq::cli

int main(int argc, char** argv) { return rq::cli::run_main(argc, argv, "rq-submit", rq::cli::run); }
