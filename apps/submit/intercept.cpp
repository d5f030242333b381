#include "submit/intercept.hpp"

#include <algorithm>

#include "common/fault_guard.hpp"
#include "common/waiting.hpp"
#include "rq/agent/packs/store.hpp"
#include "rq/intercept/search_path.hpp"
#include "rq/jobs/sync.hpp"
#include "rq/ledger/events.hpp"
#include "rq/ledger/jobs.hpp"
#include "rq/ledger/sites.hpp"
#include "rq/os/foreground.hpp"
#include "rq/site/check.hpp"
#include "rq/watch/pass.hpp"
#include "rq/watch/profile_watch.hpp"
#include "rq/watch/wait.hpp"
#include "rq/watch/watcher.hpp"

namespace rq::cli {
namespace {

class WorkflowOwner {
 public:
  explicit WorkflowOwner(Program& program)
      : program_(program),
        options_(program.site_options(Writes::ledger)),
        site_(program.open_site(Writes::ledger, Reach::ledger)) {
    if (site_.profile_file().empty())
      throw InputError(
          "--intercept needs a profile that is a file, since every sbatch reads the profile anew");
    edits_.emplace(site_, options_);
    reopen_site();
    require_scheduler(site_);
  }

  Exit run(SubmitRequest& request, bool waits) {
    JobOptions& options = request.options;
    // A mistake in the flags is said now, and not by every sbatch.
    measure_inputs(options);
    check_queue_names(site_.profile(), options.request);
    site_.scheduler().read_directives(request.directives);
    workflow_ = begin_workflow(
        site_, Path(request.words.front()).filename(),
        {.request = options.request, .directives = request.directives, .retries = options.retries},
        request.defer);
    last_event_ = last_event_id(site_.ledger());
    const int status = attend(request.words);
    Exit awaited = Exit::done;
    if (waits && status == 0) awaited = await_own_jobs();
    guard_.attempt([&] { finish(); });
    // NOLINTNEXTLINE(clang-analyzer-optin.core.EnumCastOutOfRange): the status is the command's own
    return status != 0 ? static_cast<Exit>(status) : awaited;
  }

 private:
  void reopen_site() { site_ = open_site(options_, Reach::queues, edits_->profile()); }

  // Passes that list nothing are cheap, and take up the room that another workflow's listing has found.
  Milliseconds pause() const {
    return std::clamp<Milliseconds>(Milliseconds{site_.poll_interval()} / 5, 500ms, 2s);
  }

  int attend(const Strings& command) {
    const os::Environment environment = intercepting_environment({workflow_.id, site_.ledger().path()});
    // The manager's first squeue has to show the jobs that the user has already.
    if (!workflow_.outlived) {
      guard_.attempt([&] { make_listing_due(site_.ledger(), site_.name()); });
      make_pass();
    }
    os::Foreground manager(command, environment, {});
    for (os::Stopwatch since_pass;;) {
      if (const auto status = manager.wait(std::max(pause() - since_pass.elapsed(), 0ms))) return *status;
      if (since_pass.elapsed() < pause()) continue;
      make_pass();
      since_pass = {};
    }
  }

  Exit await_own_jobs() {
    while (!live_jobs(site_.ledger(), workflow_.jobs()).empty()) {
      os::sleep_for(pause());
      make_pass();
      // The manager has ended, so no more tasks will come for these.
      guard_.attempt([&] { dismiss_idle_packs(site_, workflow_.id); });
    }
    return await_jobs(program_, site_, selected_ids(site_.ledger(), workflow_.jobs()));
  }

  void make_pass() {
    guard_.attempt([&] {
      keep_workflow_alive(site_, workflow_);
      if (edits_->take_edit() || !site_.outage().empty()) reopen_site();
      const PassReport report = run_pass(site_, PassScope::jobs);
      if (!report.unreachable.empty() && !std::exchange(is_silent_, true))
        site_.note(report.unreachable + "; the workflow's jobs wait for the scheduler");
      if (report.listed) is_silent_ = false;
      tell_news();
    });
  }

  void tell_news() {
    const Strings notes = notes_of(site_.ledger(), workflow_.id);
    for (; notes_told_ < notes.size(); ++notes_told_) site_.note(notes[notes_told_]);
    note_blocked_jobs(site_, last_event_);
  }

  void finish() {
    end_workflow(site_, workflow_);
    tell_news();
    if (workflow_.outlived) {
      if (has_selected_job(site_.ledger(), workflow_.jobs().where("state", {"deferred"})))
        see_to_passes(site_);
      return;
    }
    guard_.attempt([&] { look_at_leftovers(); });
    if (const std::string leftovers = describe_leftovers(site_.ledger(), workflow_); !leftovers.empty())
      site_.note(leftovers);
  }

  // A manager that goes by a job's files is done a moment before the scheduler is.
  void look_at_leftovers() {
    const auto runs_on = [](const Job& job) { return job.state == State::running && !job.cancel_requested; };
    for (const Seconds delay : {0s, 1s, 2s}) {
      os::sleep_for(delay);
      look_up_jobs(site_, live_jobs(site_.ledger(), workflow_.jobs()));
      if (std::ranges::none_of(live_jobs(site_.ledger(), workflow_.jobs()), runs_on)) break;
    }
    tend_workflows(site_);
    const std::vector<JobId> packs = dismiss_idle_packs(site_, workflow_.id);
    for (int tries = 3; tries > 0 && !packs.empty() && !live_jobs(site_.ledger(), {.ids = packs}).empty();
         --tries) {
      os::sleep_for(1s);
      look_up_jobs(site_, live_jobs(site_.ledger(), {.ids = packs}));
    }
  }

  Program& program_;
  SiteOptions options_;
  Site site_;
  std::optional<ProfileWatch> edits_;
  Workflow workflow_;
  std::size_t notes_told_ = 0;
  std::int64_t last_event_ = 0;
  bool is_silent_ = false;
  FaultGuard guard_{site_};
};

}  // namespace

Exit intercept(Program& program, SubmitRequest request, bool waits) {
  return WorkflowOwner(program).run(request, waits);
}

}  // namespace rq::cli
