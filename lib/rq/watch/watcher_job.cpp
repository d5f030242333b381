#include "rq/watch/watcher_job.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "rq/alerts/store.hpp"
#include "rq/jobs/dispatch/submit_group.hpp"
#include "rq/os/identity.hpp"
#include "rq/plan/shape.hpp"
#include "rq/scheduler/common/identity.hpp"
#include "rq/site/check.hpp"

namespace rq {
namespace {

constexpr const char* queued_notice = "watcher job";
constexpr Seconds longest_wait_to_start = 1h;

Path watcher_folder(const Site& site) { return site.spool().root() / "watcher"; }

std::string heartbeat_owner(const QueuedWatcher& queued) {
  return "the scheduler's job " + queued.job.job_id;
}

void remember_queued(const Site& site, const JobRef& job) {
  site.ledger().transact([&] {
    remove_notice(site.ledger(), site.name(), queued_notice);
    post_notice(site.ledger(), site.name(),
                {queued_notice, site.now(), distant_future,
                 fmt::format("{} {} {} {}", to_epoch(job.submitted), job.token, job.base_id, job.job_id)});
  });
}

// The longest of a few short time limits that some queue takes.
void plan_watcher(const Site& site, OutgoingJob& outgoing, SubmitGroup& group) {
  const Profile& profile = site.profile();
  const auto is_own_class = [](const JobClass& job_class) {
    return job_class.glob.pattern() == watcher_job_name;
  };
  const bool has_class = std::ranges::any_of(profile.classes.all(), is_own_class);
  Request& request =
      outgoing.spec.request = {.job_class = has_class ? watcher_job_name : "", .user = os::login_name()};
  Placement placement;
  for (const Seconds time : {Seconds{1h}, Seconds{30min}, Seconds{10min}}) {
    if (!has_class) request.flags = {.cores = 1, .mem = MiB * 500, .time = time};
    const ResolvedRequest resolved = resolve(profile, request);
    placement = place(profile, resolved, LimitBook(profile));
    if (placement.status == Placed::no_fit) continue;
    apply_plan(outgoing.job, resolved, placement);
    outgoing.size_to_send = size_to_send(profile, resolved, *placement.queue);
    group.members = {{&outgoing, setting_of(resolved, placement.queue, placement.grant, outgoing.spec)}};
    const Strings written = written_directives(resolved, *placement.queue);
    const Placeholders told = size_as_told(resolved, placement.queue, placement.grant);
    profile_directives(site.scheduler(), written, told);
    group.profile_directives = told.fill_each(written);
    return;
  }
  throw Error(fmt::format("the watcher's job fits no queue: {}; size it with [class.{}] in the profile",
                          join(placement.reasons, "; "), watcher_job_name),
              Exit::no_fit);
}

}  // namespace

Path watcher_log(const Site& site) { return watcher_folder(site) / "log"; }

Strings watcher_command(const Site& site, const std::string& flag) {
  if (site.profile_file().empty())
    throw InputError("a watcher needs a profile that it can read again; save it in a file");
  Strings command{os::own_executable().replace_filename("rq-watch"), flag, "--ledger", site.ledger().path()};
  return site.profile_file() == no_profile ? command
                                           : concat(std::move(command), {"--profile", site.profile_file()});
}

std::optional<QueuedWatcher> queued_watcher(const Site& site) {
  const auto notice = find_notice(site.ledger(), site.name(), queued_notice, site.now());
  const Strings words = word_list(notice ? notice->text : "");
  if (words.size() != 4) return std::nullopt;
  return QueuedWatcher{
      {words[1], words[2], words[3], std::nullopt, from_epoch(to_integer(words[0]).value_or(0))},
      notice->since};
}

SubmitAnswer queue_watcher(const Site& site, const std::string& after) {
  Scheduler& scheduler = site.scheduler();
  if (!scheduler.traits().sandbox.empty()) {
    throw UnsupportedError(
        "a watcher's job needs the ledger, which this site's nodes cannot see; use rq-watch --detach or "
        "cron");
  }
  SubmitGroup group{.record = {.token = os::random_token(), .name = watcher_job_name}};
  OutgoingJob outgoing{.spec = {.arguments = watcher_command(site, "--as-job"),
                                .directory = os::home_folder(),
                                .output = replace_all(watcher_log(site).string(), "%", "%%"),
                                .variables = {{watcher_token_variable, group.record.token}},
                                .defer = true}};
  if (!after.empty()) {
    const std::string directive = replace_all(scheduler.traits().after_job_directive, "{}", after);
    outgoing.spec.directives = scheduler.read_directives({directive}).options;
  }
  plan_watcher(site, outgoing, group);
  Submission submission = submission_for(site, group);
  submission.folder = watcher_folder(site);
  submission.appends = true;
  submission.environment = os::Environment::current();
  os::make_folders(submission.folder);
  const Instant now = site.now();
  SubmitAnswer answer = scheduler.submit(submission, scheduler.prepare(submission));
  if (answer.status == SendStatus::accepted)
    remember_queued(site, {submission.token, answer.base_id, scheduler.job_id(answer.base_id, std::nullopt),
                           std::nullopt, now});
  return answer;
}

bool is_still_queued(const Site& site, const QueuedWatcher& queued) {
  const Status status = site.scheduler().observe({.jobs = {queued.job}});
  const Observation* const seen = match_observations({queued.job}, status).front();
  const bool is_live = seen != nullptr && !is_final(seen->state);
  is_live ? remember_queued(site, queued.job) : forget_queued_watcher(site);
  return is_live;
}

void expect_queued_watcher(const Site& site) {
  if (const auto queued = queued_watcher(site)) {
    save_heartbeat(site.ledger(), {heartbeat_owner(*queued), site.name(), "rq-watch --as-job", site.now(),
                                   site.now() + longest_wait_to_start});
  }
}

void forget_queued_watcher(const Site& site) {
  site.ledger().transact([&] {
    if (const auto queued = queued_watcher(site)) remove_heartbeat(site.ledger(), heartbeat_owner(*queued));
    remove_notice(site.ledger(), site.name(), queued_notice);
  });
}

}  // namespace rq
