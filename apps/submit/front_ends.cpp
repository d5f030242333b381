#include "submit/front_ends.hpp"

#include <unistd.h>

#include <algorithm>

#include <fmt/format.h>

#include "common/program.hpp"
#include "rq/intercept/sbatch/call.hpp"
#include "rq/intercept/search_path.hpp"
#include "rq/intercept/status/commands.hpp"
#include "rq/jobs/cancel.hpp"
#include "rq/ledger/jobs.hpp"
#include "rq/model/shown_id.hpp"
#include "rq/os/process.hpp"
#include "rq/watch/pass.hpp"
#include "submit/receipts.hpp"

namespace rq::cli {
namespace {

/// Well within the ten seconds of an impatient manager. A pass finds the job of a call that takes longer.
constexpr Seconds impatient_timeout = 4s;

// Managers look for sbatch's own words.
std::string refusal_of(const OutgoingJob& outgoing) {
  constexpr std::string_view own_start = "sbatch: error: ";
  const std::string said = join(outgoing.reasons, "\n");
  if (outgoing.was(SendStatus::refused) && said.starts_with(own_start)) return said.substr(own_start.size());
  return "Batch job submission failed: " + remark_on_alone(outgoing);
}

class FrontEnd {
 public:
  FrontEnd(std::string name, Strings arguments) : name_(std::move(name)), arguments_(std::move(arguments)) {}

  int run() {
    const auto interception = leave_interception();
    if (!interception) return hand_over(arguments_);
    options_.ledger = interception->ledger;
    ledger_ = Ledger::on_first_use(interception->ledger, Ledger::Access::read);
    workflow_ = existing_workflow(*ledger_, interception->workflow);
    if (workflow_.profile != no_profile) options_.profile = workflow_.profile;
    try {
      return name_ == "sbatch" ? submit_job() : name_ == "scancel" ? cancel() : show_status();
    } catch (const NotUnderstood& part) {
      // A manager takes a job that squeue does not list for finished, and a job that scancel misses runs on.
      const bool is_about_itself = std::ranges::any_of(arguments_, [](const std::string& word) {
        return has({"--help", "--usage", "--version", "-V"}, word);
      });
      if (is_about_itself || (name_ == "sacct" && !names_shown_id(arguments_) && real_program()))
        return hand_over(arguments_);
      throw Error(fmt::format("rq's own {} does not answer for {}; see rq-intercept(7)", name_, part.what()));
    }
  }

 private:
  // A manager may read both streams as one, so notes go to the workflow's owner.
  Site open(std::optional<Seconds> most_timeout = std::nullopt) {
    options_.writes = Writes::ledger;
    options_.note = [this](const std::string& text) { notes_.push_back(text); };
    Profile profile = load_profile(options_);
    if (most_timeout) profile.site.command_timeout = std::min(profile.site.command_timeout, *most_timeout);
    // The manager may have changed PATH, by which the scheduler was found.
    profile.site.name = workflow_.site;
    profile.site.scheduler = workflow_.scheduler;
    return open_site(options_, Reach::queues, std::move(profile));
  }

  void leave_notes(const Site& site) {
    try {
      for (const std::string& note : std::exchange(notes_, {})) leave_note(site.ledger(), workflow_.id, note);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a manager that saw a failure would submit again
    }
  }

  // Outside a workflow, no profile is read.
  const SiteSettings& settings() {
    if (!settings_) settings_ = workflow_.id == 0 ? SiteSettings{} : load_profile(options_).site;
    return *settings_;
  }

  std::optional<Path> real_program() {
    if (!workflow_.scheduler.empty() && workflow_.scheduler != "slurm") return std::nullopt;
    const std::string& folder = settings().command_dir;
    return real_command(name_, folder.empty() ? os::search_path() : folder);
  }

  int hand_over(const Strings& arguments) {
    const auto program = real_program();
    if (!program)
      throw Error(fmt::format(
          "only Slurm's own {} can answer that, and there is none here; see rq-intercept(7)", name_));
    for (const auto& [name, value] : settings().env) setenv(name.c_str(), value.c_str(), 1);
    os::become_program(concat({program->string()}, arguments));
  }

  // Without Slurm, no job has any other id than rq's.
  int hand_over_rest(const std::optional<Strings>& rest) {
    return rest && workflow_.scheduler == "slurm" ? hand_over(*rest) : 0;
  }

  static void print(std::string_view text) {
    if (!os::write_all(STDOUT_FILENO, text)) throw Error("cannot write the answer: " + os::last_error());
  }

  // For a manager that has outlived the process which made its passes.
  void keep_ledger_fresh() {
    if (!workflow_.is_attended(os::now())) run_pass(open(), PassScope::jobs);
  }

  int show_status() {
    keep_ledger_fresh();
    FrontEndAnswer answer;
    ledger_->transact([&] {
      answer = (name_ == "squeue" ? answer_squeue : answer_sacct)(*ledger_, workflow_, arguments_, os::now());
    });
    print(answer.text);
    return hand_over_rest(answer.rest);
  }

  int cancel() {
    const Cancellation cancellation = read_scancel(*ledger_, workflow_, arguments_);
    try {
      if (!cancellation.jobs.empty()) cancel_jobs(open(), cancellation.jobs);
    } catch (const UnreachableError& error) {
      Console(name_).note(
          fmt::format("{}; rq has recorded the cancellation, and carries it out when the scheduler answers",
                      error.what()));
    }
    return hand_over_rest(cancellation.rest);
  }

  void pause() {
    os::sleep_for(1s);
    workflow_ = existing_workflow(*ledger_, workflow_.id);
    keep_ledger_fresh();
  }

  template <typename Condition>
  std::vector<Job> await_all(const Selector& selector, Condition holds) {
    for (;; pause()) {
      std::vector<Job> jobs = selected_jobs(*ledger_, selector);
      if (std::ranges::all_of(jobs, holds)) return jobs;
    }
  }

  std::vector<OutgoingJob> submit_when_there_is_room(const Site& site, const WorkflowSubmission& submission) {
    for (;; pause()) {
      try {
        return submit_for_workflow(site, workflow_, submission);
      } catch (const Error& error) {
        if (error.status() != Exit::full) throw;
        if (workflow_.ended) throw Error("the workflow ended while this job waited for room under a limit");
      }
    }
  }

  std::string await_real_id(const Selector& selector) {
    const Job job =
        await_all(selector, [&](const Job& sent) {
          return !sent.job_id.empty() || is_final(sent.state) || (workflow_.ended && sent.wants_hold == true);
        }).front();
    if (job.job_id.empty())
      throw Error(fmt::format("job {} was not sent, and is {}", job.id, name_of(job.state)));
    return std::string(split_once(job.job_id, '_').first);
  }

  int submit_job() {
    SbatchCall call = read_sbatch_call(arguments_);
    if (call.submits_nothing) return hand_over(arguments_);
    const bool is_quiet = call.is_quiet;
    const Site site = open(call.manager.is_impatient ? std::optional{impatient_timeout} : std::nullopt);
    const WorkflowSubmission submission = submission_for_call(site, workflow_, std::move(call));
    const Directives& directives = submission.request.source->directives;
    const std::vector<OutgoingJob> jobs = submit_when_there_is_room(site, submission);
    Selector selector;
    for (const OutgoingJob& outgoing : jobs) {
      if (outgoing.has_job()) selector.ids.push_back(outgoing.job.id);
    }
    // Part of an array may be refused. If any job may exist, its id is printed.
    if (selector.ids.empty()) throw Error(refusal_of(jobs.front()));
    const std::string id =
        submission.shows_real_id ? await_real_id(selector) : std::to_string(shown_id_of(jobs.back().job.id));
    if (!is_quiet) print(directives.prints_only_id ? id + "\n" : "Submitted batch job " + id + "\n");
    leave_notes(site);
    int status = 0;
    if (!directives.wait) return status;
    for (const Job& job : await_all(selector, [](const Job& awaited) { return is_final(awaited.state); })) {
      if (job.state != State::completed)
        status = std::max({status, 1, job.state == State::failed ? job.exit_code.value_or(1) : 1});
    }
    return status;
  }

  std::string name_;
  Strings arguments_;
  SiteOptions options_;
  std::optional<SiteSettings> settings_;
  /// Only for reading, which is all that a status call needs.
  std::unique_ptr<Ledger> ledger_;
  Workflow workflow_;
  Strings notes_;
};

}  // namespace

std::optional<int> run_as_front_end(std::span<char*> argv) {
  const std::string name = argv.empty() ? "" : Path(argv.front()).filename().string();
  if (name != "sbatch" && name != "squeue" && name != "sacct" && name != "scancel") return std::nullopt;
  prepare_process();
  try {
    return FrontEnd(name, Strings(argv.begin() + 1, argv.end())).run();
  } catch (const std::exception& error) {
    Console(name).note(fmt::format("error: {}", error.what()));
    return 1;
  }
}

}  // namespace rq::cli
