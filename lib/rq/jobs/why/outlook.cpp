#include "rq/jobs/why/outlook.hpp"

#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "rq/alerts/store.hpp"
#include "rq/base/shell.hpp"
#include "rq/jobs/endings.hpp"
#include "rq/jobs/why/why.hpp"
#include "rq/ledger/events.hpp"
#include "rq/ledger/jobs.hpp"
#include "rq/ledger/selection.hpp"
#include "rq/plan/planner.hpp"
#include "rq/plan/smallest_change.hpp"
#include "rq/site/discovery.hpp"

namespace rq {
namespace {

constexpr Seconds outlook_lifetime = 10min;
/// Left before a maintenance, for the user to act and the job to start while the advice stands.
constexpr Seconds maintenance_slack = outlook_lifetime + 2min;

// What the scheduler has been asked for, whichever class or profile it came from.
Request request_as_held(const Job& job) {
  const Grant& grant = *job.grant;
  const TaskLayout& layout = grant.layout;
  Size size{.cores_per_task = layout.cores_per_task,
            .tasks = layout.tasks,
            .tasks_per_node = layout.tasks_per_node,
            .gpus = grant.gpus,
            .gpu_type = grant.gpu_type,
            .time = grant.time};
  if (!layout.free_nodes) size.nodes = grant.nodes;
  if (!layout.has_tasks()) size.cores = grant.cores;
  if (!layout.has_tasks()) size.cores_per_task.reset();
  if (job.requested.mem && !layout.free_nodes) size.mem = grant.mem;
  return {.flags = size,
          .partitions = word_list(job.partition, ","),
          .account = job.account,
          .qos = job.qos,
          .user = job.user,
          .without_margin = true};
}

std::string terms_of(const Job& job) {
  return join(Strings{job.partition, job.account, job.qos, job.grant ? describe(*job.grant) : ""}, "/");
}

ResolvedRequest resolve_strictly(const Profile& profile, const Request& request) {
  ResolvedRequest resolved = resolve(profile, request);
  resolved.scheduler_has_last_word = false;
  return resolved;
}

Placement place_alone(const Profile& profile, const Request& request) {
  return place(profile, resolve_strictly(profile, request), LimitBook(profile));
}

class WaitReviewer {
 public:
  explicit WaitReviewer(const Site& site) : site_(site), ledger_(site.ledger()), now_(site.now()) {}

  void run() {
    std::vector<std::pair<Job, const Outlook*>> reviewed;
    for (const std::string& reason : lasting_reasons()) {
      for (Job& job : unreviewed_jobs(reason)) {
        const std::string likeness = reason + terms_of(job);
        if (!outlooks_.contains(likeness)) outlooks_[likeness] = look_into(job);
        reviewed.emplace_back(std::move(job), &outlooks_[likeness]);
      }
    }
    const std::string old = "FROM outlook WHERE expires < ?";
    if (reviewed.empty() && !ledger_.value<bool>("SELECT 1 " + old, now_ - one_day)) return;
    ledger_.transact([&] {
      ledger_.run("DELETE " + old, now_ - one_day);
      for (const auto& [job, outlook] : reviewed) store(job, *outlook);
    });
  }

 private:
  WaitCause cause_of(std::string_view reason) const { return site_.backend().explain_wait(reason); }

  Strings lasting_reasons() const {
    Strings reasons;
    for (Query rows = ledger_.query(
             fmt::format(
                 "SELECT DISTINCT reason FROM job WHERE {} AND +state = 'pending' AND reason NOT NULL",
                 is_tracked_at_site),
             site_.name());
         rows.next();)
      rows.read(reasons.emplace_back());
    std::erase_if(reasons, [&](const std::string& reason) {
      using enum WaitCause::Kind;
      const WaitCause::Kind kind = cause_of(reason).kind;
      return kind != limit && kind != nodes_away && kind != impossible && kind != broken_dependency;
    });
    return reasons;
  }

  std::vector<Job> unreviewed_jobs(const std::string& reason) const {
    Selector selector;
    for (Query rows = ledger_.query(
             fmt::format("SELECT id FROM job WHERE {} AND +state = 'pending' AND reason = ?2 AND NOT EXISTS "
                         "(SELECT 1 FROM outlook o"
                         " WHERE o.job = job.id AND o.version = job.version AND o.expires > ?3)",
                         is_tracked_at_site),
             site_.name(), reason, now_);
         rows.next();)
      rows.read(selector.ids.emplace_back());
    return selector.ids.empty() ? std::vector<Job>{} : live_jobs(ledger_, selector);
  }

  // The queues and rules as the scheduler has them, whatever the profile says. Null if it does not answer.
  const Profile* facts_for(const std::string& reason) {
    // A reason that is new here may come from a rule that is newer than the cache.
    const bool is_new = post_notice(
        ledger_, site_.name(), {"wait:" + reason.substr(0, reason.find_first_of(",:")), now_, now_ + 1h});
    if (facts_ && (!is_new || are_facts_fresh_)) return &*facts_;
    try {
      facts_ = discovered_profile(site_, true, is_new ? 0s : max_duration);
    } catch (const Error&) {
      return nullptr;
    }
    are_facts_fresh_ = is_new;
    facts_->margin = site_.profile().margin;
    facts_->limits.clear();
    for (Queue& queue : facts_->queues) queue.discovered = true;
    return &*facts_;
  }

  Outlook look_into(const Job& job) {
    using enum WaitCause::Kind;
    const WaitCause::Kind kind = cause_of(job.reason.detail).kind;
    Outlook outlook{.never = kind == impossible || kind == broken_dependency};
    if (kind == nodes_away) outlook.maintenance = maintenance_in_the_way(job);
    if (kind == broken_dependency || (kind == nodes_away && !outlook.maintenance) || !job.grant)
      return outlook;
    const Profile* const facts = facts_for(job.reason.detail);
    if (facts == nullptr) return outlook;
    const Request request = request_as_held(job);
    if (outlook.maintenance) {
      outlook.fix = flags_to_end_by(outlook.maintenance->since, *facts, request);
    } else if (Placement placement = place_alone(*facts, request);
               placement.status == Placed::no_fit && knows_partition(*facts, request)) {
      outlook = {.never = true, .rule = placement.reasons.front(), .fix = flags_to_move(*facts, request)};
      if (outlook.fix.empty()) outlook.fix = std::move(placement.suggested_flags);
    }
    return outlook;
  }

  static bool knows_partition(const Profile& facts, const Request& request) {
    return std::ranges::any_of(facts.queues, [&](const Queue& queue) {
      return request.partitions.empty() || has(request.partitions, queue.partition);
    });
  }

  std::optional<TimeRange> maintenance_in_the_way(const Job& job) {
    if (!maintenance_.contains(job.partition))
      maintenance_[job.partition] = site_.scheduler().next_maintenance(job.partition);
    const std::optional<TimeRange>& next = maintenance_[job.partition];
    return next && now_ + job.footprint.time.value_or(max_duration) >= next->since ? next : std::nullopt;
  }

  std::string flags_to_end_by(Instant deadline, Profile facts, Request request) const {
    const Seconds left = deadline - now_ - maintenance_slack;
    const Seconds step = left > 2h ? 30min : 5min;
    if (left < step) return "";
    for (Queue& queue : facts.queues)
      queue.time.max = std::min(queue.time.max.value_or(max_duration), left / step * step);
    if (!request.flags.time) request.flags.time = max_duration;
    const auto change = smallest_change(facts, resolve_strictly(facts, request));
    return change ? change->flags : "";
  }

  // To a queue of the user's profile that takes the job as it is.
  std::string flags_to_move(const Profile& facts, Request request) const {
    request.partitions.clear();
    const Placement free = place_alone(facts, request);
    if (free.status != Placed::yes) return "";
    request.partitions = {free.queue->partition};
    const Placement own = place_alone(site_.profile(), request);
    return own.status == Placed::yes && site_.profile().find_queue(own.queue->name) != nullptr
               ? "--queue " + shell_quote(own.queue->name)
               : "";
  }

  void store(const Job& job, const Outlook& outlook) {
    const auto maintenance = [&](Instant TimeRange::* end) {
      return outlook.maintenance ? std::optional{*outlook.maintenance.*end} : std::nullopt;
    };
    ledger_.run("REPLACE INTO outlook VALUES (?, ?, ?, ?, ?, ?, ?, ?)", job.id, job.version,
                now_ + outlook_lifetime, outlook.never, outlook.rule, outlook.fix,
                maintenance(&TimeRange::since), maintenance(&TimeRange::until));
    // The tasks of an array share one event, also if the scheduler changes its mind about the reason.
    const std::string name = fmt::format("stuck:{}:{}", job.submission.value_or(-job.id), terms_of(job));
    if (!outlook.never || !post_notice(ledger_, site_.name(), {name, now_, now_ + 30 * one_day})) return;
    add_event(ledger_, site_.name(),
              {.time = now_,
               .kind = "job_stuck",
               .subject = std::to_string(job.id),
               .message = fmt::format("{}{}: {}", job_title(job), job.task_index ? " and any like it" : "",
                                      Explainer(ledger_, now_).why(job, {}).sentence)});
  }

  const Site& site_;
  Ledger& ledger_;
  Instant now_;
  std::optional<Profile> facts_;
  bool are_facts_fresh_ = false;
  std::map<std::string, Outlook> outlooks_;
  std::map<std::string, std::optional<TimeRange>> maintenance_;
};

}  // namespace

void review_waits(const Site& site) {
  if (site.backend().explain_wait != nullptr) WaitReviewer(site).run();
}

std::optional<Outlook> stored_outlook(Ledger& ledger, const Job& job, Instant now) {
  Query row = ledger.query(
      "SELECT never, rule, fix, expires, maintenance_start, maintenance_end FROM outlook WHERE job = ? AND "
      "version = ?",
      job.id, job.version);
  if (!row.next()) return std::nullopt;
  Outlook outlook;
  row.read(outlook.never, outlook.rule, outlook.fix);
  const auto expires = row.get<Instant>();
  if (const auto start = row.get<std::optional<Instant>>())
    outlook.maintenance = {*start, row.get<Instant>()};
  // The time that is left before a maintenance shrinks.
  if (outlook.maintenance && now > expires) outlook.fix.clear();
  return outlook;
}

}  // namespace rq
