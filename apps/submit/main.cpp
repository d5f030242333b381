#include <unistd.h>

#include <algorithm>

#include "changes.hpp"
#include "common/program.hpp"
#include "common/waiting.hpp"
#include "rq/agent/command.hpp"
#include "rq/jobs/bundle.hpp"
#include "rq/jobs/cancel.hpp"
#include "rq/jobs/endings.hpp"
#include "rq/jobs/hold.hpp"
#include "rq/jobs/submit.hpp"
#include "rq/jobs/sync.hpp"
#include "rq/jobs/update/update.hpp"
#include "rq/jobs/waiting/again.hpp"
#include "rq/ledger/jobs.hpp"
#include "rq/ledger/scratch.hpp"
#include "rq/site/dry_run.hpp"
#include "rq/watch/watcher.hpp"
#include "submit/front_ends.hpp"
#include "submit/intercept.hpp"
#include "submit/receipts.hpp"

namespace rq::cli {
namespace {

std::vector<JobId> unfinished_ids(Program& program, const Site& site, const Selector& selector) {
  const std::vector<Job> jobs = live_jobs(site.ledger(), selector);
  require_own_site(site, jobs);
  if (jobs.empty()) note_none_unfinished(site, selector, program.console());
  std::vector<JobId> ids;
  ids.reserve(jobs.size());
  for (const Job& job : jobs) ids.push_back(job.id);
  return ids;
}

Exit cancel(Program& program, const Site& site, const Selector& selector, bool dry_run) {
  const std::vector<JobId> ids = unfinished_ids(program, site, selector);
  std::vector<Job> jobs;
  try {
    jobs = dry_run ? live_jobs(site.ledger(), selector) : cancel_jobs(site, ids);
  } catch (const UnreachableError& error) {
    throw UnreachableError(std::string(error.what()) +
                           "\nThe cancellation is noted, and the next rq-watch carries it out");
  }
  print_cancellations(jobs, dry_run, program.output(), program.console());
  return Exit::done;
}

Exit hold_or_release(Program& program, const Site& site, const Selector& selector, bool held, bool dry_run) {
  const std::vector<JobId> ids = unfinished_ids(program, site, selector);
  std::vector<HoldOutcome> outcomes;
  try {
    outcomes = set_hold(dry_run ? dry_run_site(site) : site, ids, held);
  } catch (const UnreachableError& error) {
    throw UnreachableError(std::string(error.what()) +
                           (dry_run ? "" : "\nThe request is noted, and the next rq-watch carries it out"));
  }
  const Exit status = print_holds(outcomes, held, dry_run, program.output(), program.console());
  const auto is_deferred = [](const HoldOutcome& outcome) { return outcome.job.state == State::deferred; };
  if (!held && !dry_run && std::ranges::any_of(outcomes, is_deferred)) see_to_passes(site);
  return status;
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
  if (jobs.empty()) program.console().note("no job that can be run again matches");
  return dry_run ? status : wait_or_hand_over(program, site, submitted, std::ssize(jobs), status, waits);
}

// Standard output is the job's, so no id is printed there.
Exit interact(Program& program, const Site& site, SubmitRequest request) {
  Console& console = program.console();
  std::optional<OutgoingJob> sent;
  // Once the scheduler has been called, the terminal may be the job's.
  const auto announce = [&](const OutgoingJob& outgoing) { console.note(remark_on_interactive(outgoing)); };
  submit(site, std::move(request),
         {.dispatched = [&](std::span<const OutgoingJob> jobs) { sent = jobs.front(); }},
         {.before_call = announce});
  if (!sent.value().has_job()) {
    console.note(remark_on_interactive(*sent));
    return sent->exit_status();
  }
  const int status = site.scheduler().attend();
  try {
    look_up_jobs(site, live_jobs(site.ledger(), {.ids = {sent->job.id}}));
  } catch (const Error& error) {
    console.note(std::string(error.what()) + "; the next rq-watch records the job's end");
  }
  const Job job = existing_job(site.ledger(), sent->job.id);
  if (job.state == State::timeout || job.state == State::out_of_memory)
    console.note(describe_end(site.ledger(), job));
  // NOLINTNEXTLINE(clang-analyzer-optin.core.EnumCastOutOfRange): the status is the command's own
  return static_cast<Exit>(status);
}

void take_what_to_run(SubmitRequest& request, const Flags::Parsed& parsed) {
  if (!parsed.words.empty()) {
    request.script = parsed.words.front();
    request.words.assign(parsed.words.begin() + 1, parsed.words.end());
  } else {
    request.words = parsed.command.value_or(Strings{});
  }
  // A directive such as --wrap may hold the command.
  if (request.directives.empty() && !request.interactive) require_something_to_run(request);
}

struct SubmitFlags {
  SubmitRequest request;
  bool dry_run = false;
  bool updates = false;
  bool cancels = false;
  bool repeats = false;
  bool releases = false;
  bool waits = false;
  bool intercepts = false;

  void add_to(Flags& flags) {
    flags.add("--batch", "FILE",
              "Submit each row of a CSV, TSV or JSON Lines file whose columns are these flags; - is stdin",
              request.batch);
    flags.add("--each", "SHEET",
              "Submit a job for each row of any table; {name} stands for the row's value in that column",
              request.batch);
    flags.add_switch("--interactive", "Run your shell, or the command, as a job on this terminal",
                     request.interactive);
    flags.add_switch("--intercept",
                     "Run a workflow manager such as Snakemake, and pass its sbatch calls through rq",
                     intercepts);
    flags.add_switch("--again", "Run the selected jobs again if they did not succeed; they keep their ids",
                     repeats);
    flags.add_switch("--update", "Change the selected jobs that have not started, without resubmitting them",
                     updates);
    flags.add_switch("--hold",
                     "Keep the selected jobs from starting; with something to run, submit it on hold",
                     request.hold);
    flags.add_switch("--release", "Take the selected jobs off hold", releases);
    flags.add_switch("--cancel", "Cancel the selected jobs", cancels);
    flags.add_switch("--dry-run", "Print what would be sent to the scheduler, and change nothing", dry_run);
    add_option_flags(flags, request.options, request.directives, true);
    flags.add_switch("--defer", "If a limit is full, keep the job in the ledger until rq-watch can send it",
                     request.defer);
    flags.add_switch("--wait", "Wait until the jobs have ended, and exit with 7 unless all succeeded", waits);
  }
};

bool is_script(const Strings& before, const std::string& word) {
  const auto selects = [](const std::string& earlier) {
    return has({"--update", "--cancel", "--again", "--release"}, earlier) || !earlier.starts_with('-') ||
           earlier == "-";
  };
  return std::ranges::none_of(before, selects) &&
         !(has(before, "--hold") && Selector::could_start_with(word));
}

void check_combination(const Flags& flags, bool holds_selected) {
  const Strings changes{"--queue", "--priority", "--account", "--qos", "--directive", "--dry-run"};
  const Strings agent_flags{"--continue", "--warn", "--pack", "--pack-cores", "--measure"};
  flags.restrict("--update", {common_group, "Size"}, changes);
  flags.restrict("--again", {common_group, "Size"},
                 concat(concat(changes, agent_flags), {"--wait", "--defer"}));
  flags.restrict("--cancel", {common_group}, {"--dry-run"});
  flags.restrict("--release", {common_group}, {"--dry-run"});
  if (holds_selected) flags.restrict("--hold", {common_group}, {"--dry-run"});
  flags.exclude("--interactive", {"--batch", "--each", "--hold", "--defer", "--wait", "--count", "--array",
                                  "--key", "--output", "--retry", "--after", "--after-any", "--json", "--csv",
                                  "--parsable", "--columns"});
  flags.exclude("--intercept", {"--batch", "--each", "--interactive", "--hold", "--dry-run", "--count",
                                "--array", "--name", "--key", "--output", "--after", "--after-any", "--json",
                                "--csv", "--parsable", "--columns"});
  flags.exclude("--interactive", agent_flags);
  flags.exclude("--each", {"--batch"});
  flags.exclude("--input", {"--input-size"});
}

Exit change_selected(Program& program, const Site& site, const Selector& named, const SubmitFlags& asked,
                     bool takes_profile) {
  const Selector selector = own_jobs(site, named);
  const bool dry_run = asked.dry_run;
  if (asked.cancels) return cancel(program, site, selector, dry_run);
  if (asked.releases || asked.request.hold)
    return hold_or_release(program, site, selector, asked.request.hold, dry_run);
  UpdateRequest change = amendment_of(site, asked.request.options.request, asked.request.directives);
  change.takes_profile = takes_profile;
  if (asked.repeats) return again(program, site, selector, change, dry_run, asked.waits);
  const std::vector<UpdateOutcome> outcomes =
      update_jobs(dry_run ? dry_run_site(site) : site, selector, change);
  const Exit status = print_updates(outcomes, dry_run, program.output(), program.console());
  if (outcomes.empty()) note_none_unfinished(site, selector, program.console());
  const auto needs_pack = [](const UpdateOutcome& outcome) {
    return outcome.after.reason.kind == Reason::Kind::awaits_pack;
  };
  if (!dry_run && std::ranges::any_of(outcomes, needs_pack)) see_to_passes(site);
  if (change.priority && std::ranges::any_of(outcomes, [](const UpdateOutcome& outcome) {
        return is_waiting(outcome.before.state);
      }))
    program.console().note(
        "--priority only orders deferred jobs, which rq has not sent yet; for a job in the scheduler's "
        "queue, give the scheduler's own option, such as Slurm's --nice");
  return status;
}

Exit run(Program& program) {
  Flags flags("rq-submit",
              "Submit jobs to the queue that fits them, and update, hold, cancel or repeat them.\n"
              "It also takes the options of the site's own sbatch, qsub or bsub.",
              "rq-submit REQUEST SCRIPT [ARG..]\nrq-submit REQUEST -- COMMAND [ARG..]\n"
              "rq-submit --interactive REQUEST [-- COMMAND [ARG..]]\nrq-submit --batch FILE [SCRIPT]\n"
              "rq-submit REQUEST --each SHEET -- COMMAND [ARG..]\n"
              "rq-submit --intercept REQUEST -- COMMAND [ARG..]\nrq-submit --again SELECTOR [CHANGE]\n"
              "rq-submit --update SELECTOR [CHANGE]\nrq-submit --hold | --release | --cancel SELECTOR");
  flags.example("rq-submit --cores 4 --mem 8G --time 2h job.sh");
  flags.example("rq-submit -p short -c 4 -t 30 -- ./simulate --seed 1");
  flags.example("rq-submit --each samples.csv --mem 4G -- ./align {sample}");
  flags.example("rq-submit --again state=out_of_memory --mem 16G");
  SubmitFlags asked;
  asked.add_to(flags);
  flags.stop_at_first_word(is_script);
  const Flags::Parsed parsed = program.parse(flags, false);
  SubmitRequest& request = asked.request;
  const bool has_other_work = parsed.command || !request.batch.empty() || !request.directives.empty();
  const bool holds_selected =
      request.hold &&
      (parsed.words.empty() ? !has_other_work : Selector::could_start_with(parsed.words.front()));
  check_combination(flags, holds_selected);
  check_consistent(request.options);
  if (request.options.request.agent != AgentOptions{} && !os::file_exists(agent_program()))
    throw Error("there is no " + agent_program().string() +
                "; it is part of rq, so install all of rq, not only bin");
  program.offer_columns(asked.updates ? update_columns().list() : receipt_columns().list());

  const auto open = [&] {
    return program.open_site(asked.dry_run ? Writes::nothing : Writes::ledger, Reach::queues);
  };
  if (asked.cancels || asked.updates || asked.repeats || asked.releases || holds_selected) {
    const Selector named = read_selector(parsed.words);
    return change_selected(program, open(), named, asked, flags.given("--profile"));
  }
  if (asked.intercepts) {
    if (!parsed.words.empty() || !parsed.command || parsed.command->empty())
      throw InputError(
          "put the manager's command after --, as in: rq-submit --intercept -- snakemake --slurm");
    request.words = *parsed.command;
    return intercept(program, std::move(request), asked.waits);
  }
  request.is_sheet = flags.given("--each");
  take_what_to_run(request, parsed);
  if (!request.script.empty()) request.late_flags = flags.flags_among(request.words);
  for (const auto& [flag, words] :
       {std::pair{"--after", &request.options.after}, {"--after-any", &request.options.after_any}}) {
    *words = selector_words(*words);
    if (flags.given(flag) && !request.is_sheet) Selector::parse(*words);
  }
  request.on_terminal =
      request.interactive && isatty(STDIN_FILENO) == 1 && program.console().is_interactive();
  if (request.interactive && !asked.dry_run) return interact(program, open(), std::move(request));
  return submit_and_print(program, open(), std::move(request), asked.dry_run, asked.waits);
}

}  // namespace
}  // namespace rq::cli

int main(int argc, char** argv) {
  if (const auto status = rq::cli::run_as_front_end({argv, static_cast<std::size_t>(argc)})) return *status;
  return rq::cli::run_main(argc, argv, "rq-submit", rq::cli::run);
}
