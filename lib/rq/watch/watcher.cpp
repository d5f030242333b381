#include "rq/watch/watcher.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "rq/alerts/heartbeat.hpp"
#include "rq/ledger/jobs.hpp"
#include "rq/os/process.hpp"
#include "rq/watch/watcher_job.hpp"

namespace rq {
namespace {

constexpr const char* watcher_lease = "watcher";
constexpr Seconds lately = 30min;
/// For so long, rq-submit takes it on trust that a watcher's job is still queued.
constexpr Seconds queued_on_trust = 5min;
/// A watcher stays for so long after a job's end, if accounting has not told all of it.
constexpr Seconds accounting_patience = 2min;

bool has_watcher(const Site& site) {
  if (!lease_holder(site.ledger(), site.processes(), site.name(), watcher_lease, site.now()).empty())
    return true;
  const auto queued = queued_watcher(site);
  return queued && site.now() - queued->confirmed < queued_on_trust;
}

void start_watcher(const Site& site) {
  const SiteSettings& settings = site.profile().site;
  const os::CommandResult result =
      os::run({.argv = watcher_command(site, settings.watcher == Watcher::job ? "--as-job" : "--detach"),
               .deadline = 4 * settings.command_timeout + 2min});
  if (!result.ok()) throw Error(result.describe());
  site.note(replace_all(trim(result.err), "rq-watch: ", ""));
}

Error refusal_of_watcher(const SubmitAnswer& answer) {
  return Error("the scheduler did not take the watcher's job: " + answer.message,
               answer.status == SendStatus::refused ? Exit::refused : Exit::unreachable);
}

}  // namespace

void see_to_passes(const Site& site) {
  try {
    bool is_watched = false;
    std::optional<SiteRecord> record;
    site.ledger().transact([&] {
      is_watched = has_watcher(site);
      record = find_site(site.ledger(), site.name());
    });
    if (is_watched) return;
    if (site.profile().site.watcher != Watcher::none) return start_watcher(site);
    if (record && record->passed > site.now() - lately) return;
    site.note(fmt::format(
        "this work moves on only when rq-watch makes a pass, and {}; run rq-watch from cron, start rq-watch "
        "--detach, or set site.watcher",
        record && record->passed
            ? "the last was " + approximate_duration(site.now() - *record->passed) + " ago"
            : "it has made none yet"));
  } catch (const Error& error) {
    site.note(fmt::format("no watcher was started, so run rq-watch yourself: {}", error.what()));
  }
}

WatcherPost::WatcherPost(Site site, bool as_job)
    : site_(std::move(site)),
      as_job_(as_job),
      own_token_(as_job ? os::variable(watcher_token_variable) : "") {
  if (!is_in_job()) return;
  const Seconds limit{to_integer(os::variable("RQ_TIME_S")).value_or(3600)};
  hand_over_at_ = site_.clock().steady() + limit - std::min<Seconds>(limit / 4, 2min);
}

bool WatcherPost::try_lease() {
  return lease_
      .emplace(site_.ledger(), site_.clock(), site_.processes(), site_.name(), watcher_lease,
               site_.profile().notify.heartbeat_timeout)
      .held();
}

std::string WatcherPost::take() {
  require_scheduler(site_);
  register_site(site_);
  // A job may start before the process that queued it has left, or after its predecessor was killed
  // elsewhere.
  const Milliseconds give_up = site_.clock().steady() + site_.profile().notify.heartbeat_timeout + 10s;
  while (!try_lease() && is_in_job() && site_.clock().steady() < give_up) site_.clock().sleep_for(1s);
  const auto queued = queued_watcher(site_);
  const bool is_queued_one = queued && queued->job.token == own_token_;
  if (is_queued_one) forget_queued_watcher(site_);
  if (!lease_->held()) return "there is a watcher already: " + describe_process(lease_->holder());
  if (is_queued_one && !site_.scheduler().traits().after_job_directive.empty()) own_job_ = queued->job.job_id;
  if (is_in_job() || !as_job_) return "";
  if (queued && is_still_queued(site_, *queued))
    return "there is a watcher already: the scheduler's job " + queued->job.job_id;

  const SubmitAnswer answer = queue_watcher(site_);
  if (answer.temporary) {
    site_.note(
        "the scheduler cannot take the watcher's job yet, so a background process watches until it can: " +
        answer.message);
    return "";
  }
  if (answer.status != SendStatus::accepted) throw refusal_of_watcher(answer);
  expect_queued_watcher(site_);
  return fmt::format("the scheduler's job {} will watch; its log is {}", answer.base_id,
                     watcher_log(site_).string());
}

void WatcherPost::queue_successor(const Site& current, bool is_last_call) {
  const bool is_early = !is_last_call && is_in_job();
  if (is_early && own_job_.empty()) return;
  const SubmitAnswer answer = queue_watcher(current, is_early ? own_job_ : "");
  has_successor_ = answer.status == SendStatus::accepted;
  if (has_successor_ || answer.temporary) return;
  // The site may not allow dependencies, which the last call does without.
  own_job_.clear();
  if (!is_early) throw refusal_of_watcher(answer);
}

bool WatcherPost::goes_on(const Site& current, bool before_pass) {
  const Milliseconds now = site_.clock().steady();
  if (now >= next_renewal_) {
    if (!lease_->renew()) return false;
    next_renewal_ =
        now + std::min<Milliseconds>(Milliseconds{site_.profile().notify.heartbeat_timeout} / 5, 1min);
  }
  if (!as_job_) return true;
  const bool is_due = now >= hand_over_at_.value_or(0ms);
  const bool is_last_call = is_in_job() && is_due && now >= next_last_call_;
  if (!has_successor_ && (before_pass || is_last_call) && current.outage().empty()) {
    if (is_last_call) next_last_call_ = now + 10s;
    queue_successor(current, is_in_job() && is_due);
  }
  return !has_successor_ || !is_due;
}

bool WatcherPost::leave_if_idle(const Site& current) {
  if (!current.profile().pools.empty()) return false;
  std::optional<QueuedWatcher> successor;
  // In one transaction, so that an rq-submit either sees no watcher, or has its jobs seen by this one.
  site_.ledger().transact([&] {
    if (has_unfinished_jobs(site_.ledger(), site_.name(), site_.now() - accounting_patience)) return;
    lease_.reset();
    if (!has_successor_) return;
    successor = queued_watcher(site_);
    forget_queued_watcher(site_);
  });
  if (lease_) return false;
  try {
    if (successor) current.scheduler().cancel({&successor->job, 1});
  } catch (const UnreachableError&) {  // NOLINT(bugprone-empty-catch): it will start, find no work and leave
  }
  return true;
}

bool WatcherPost::leave() {
  const bool had_post = lease_ && lease_->held();
  if (had_post && has_successor_) expect_queued_watcher(site_);
  lease_.reset();
  return had_post && is_in_job() && !has_successor_;
}

}  // namespace rq
