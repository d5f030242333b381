#include "rq/watch/status.hpp"

#include <algorithm>

#include "rq/agent/packs/store.hpp"
#include "rq/alerts/heartbeat.hpp"
#include "rq/jobs/commitments.hpp"
#include "rq/jobs/update/stale.hpp"
#include "rq/jobs/why/why.hpp"
#include "rq/ledger/jobs.hpp"
#include "rq/ledger/lines.hpp"
#include "rq/ledger/sites.hpp"
#include "rq/ledger/usage.hpp"
#include "rq/model/apportion.hpp"

namespace rq {
namespace {

void add_holding(QueueStatus& queue, const Holding& held) {
  queue.jobs[held.state] += held.jobs;
  if (held.state != State::running && held.reason != Reason{}) queue.reasons[held.reason] += held.jobs;
  if (!is_committed(held.state)) return;
  queue.cores += held.cores;
  queue.gpus += held.gpus;
  if (held.state == State::running) queue.running_cores += held.cores;
  queue.mem = queue.mem && held.jobs_without_mem == 0
                  ? std::optional{std::min(*queue.mem + held.mem, max_bytes)}
                  : std::nullopt;
}

void count_packs(const Site& site, SiteStatus& status) {
  Ledger& ledger = site.ledger();
  for (const Pack& pack : open_packs(ledger, site.name())) {
    const Count tasks = is_unfinished(ledger, pack.job) ? unfinished_task_count(ledger, pack) : 0;
    status.packs += tasks > 0 ? 1 : 0;
    status.packed_tasks += tasks;
  }
}

std::string name_to_show(const Site& site) {
  if (site.name() != any_site) return site.name();
  return site.parts().backend != nullptr ? site.backend().name : "";
}

}  // namespace

Count QueueStatus::count(State state) const {
  const auto found = jobs.find(state);
  return found == jobs.end() ? 0 : found->second;
}

Count QueueStatus::stale_count() const {
  Count total = 0;
  for (const auto& [job_class, waiting] : stale) total += waiting;
  return total;
}

SiteStatus site_status(const Site& site, const PoolsReport& tended, std::optional<RecentEvents> recent) {
  Ledger& ledger = site.ledger();
  const Instant now = site.now();
  SiteStatus status{.profile = site.parts().profile,
                    .name = name_to_show(site),
                    .time = now,
                    .age = data_age(site),
                    .queues = queue_statuses(site),
                    .pools = pool_statuses(site, tended),
                    .events = recent ? recent_events(ledger, site.name(), now - recent->within, recent->most)
                                     : events_due(ledger, site.name(), Outlet::output),
                    .classes = class_progress(site)};
  count_packs(site, status);
  if (!site.profile().limits.empty()) status.limits = current_book(site, now).uses();
  for (const Heartbeat& heartbeat : site_heartbeats(ledger, site.name())) {
    status.processes.push_back({.name = heartbeat.name,
                                .identity = heartbeat.owner,
                                .since_beat = std::max(now - heartbeat.beat, 0s),
                                .alive = !loss_of(site, heartbeat)});
  }
  for (const SiteRecord& known : known_sites(ledger)) {
    if (known.name != site.name()) {
      if (has_unfinished_jobs(ledger, known.name)) status.other_busy_sites.push_back(known.name);
    } else if (known.failing_since) {
      status.outage = {*known.failing_since, known.last_error};
    }
  }
  return status;
}

std::vector<QueueStatus> queue_statuses(const Site& site) {
  std::vector<QueueStatus> queues;
  const auto named = [&](const std::string& name) -> QueueStatus& {
    const auto found = std::ranges::find(queues, name, &QueueStatus::name);
    return found != queues.end() ? *found : queues.emplace_back(QueueStatus{.name = name});
  };
  for (const std::string& name : site.profile().queue_names()) named(name);
  for (const Holding& held : holdings(site.ledger(), site.name(), site.now()))
    add_holding(named(held.queue), held);
  for (const DeferredJobs& waiting : deferred_totals(site.ledger(), site.name()))
    add_holding(named(waiting.queue),
                {.state = State::deferred, .reason = waiting.reason, .jobs = waiting.jobs});
  for (const StaleJobs& stale : stale_jobs(site)) named(stale.queue).stale[stale.job_class] += stale.waiting;
  Explainer explainer(site.ledger(), site.now());
  for (QueueStatus& queue : queues) {
    std::vector<std::pair<Reason, Count>> sorted(queue.reasons.begin(), queue.reasons.end());
    std::ranges::stable_sort(sorted, std::greater{}, &std::pair<Reason, Count>::second);
    for (const auto& [reason, jobs] : sorted)
      queue.waits.push_back(explainer.count_waiting(site.name(), reason, jobs));
  }
  return queues;
}

std::optional<Seconds> data_age(const Site& site) {
  const auto record = find_site(site.ledger(), site.name());
  return record && record->listed ? std::optional{std::max(site.now() - *record->listed, 0s)} : std::nullopt;
}

double core_hours_since(const Site& site, Instant since) {
  const Instant now = site.now();
  const TimeRange range{since, now + 1s};
  double hours = 0;
  scan_usage(site.ledger(), Selector{}.where("site", {site.name()}).where("source", {"rq", "imported"}),
             range, now, {}, [&](const UsageRow& row) {
               const Seconds used{apportion(row.elapsed.count(), row.started, row.ended, range)};
               hours += static_cast<double>(row.cores) * to_hours(used);
             });
  return hours;
}

}  // namespace rq
