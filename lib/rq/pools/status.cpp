#include "rq/pools/status.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "rq/pools/plan.hpp"

namespace rq {
namespace {

PoolStatus::Condition condition_of(const PoolRecord& record, Instant now) {
  using enum PoolStatus::Condition;
  if (record.health.holds_back(now)) return record.health.paused ? paused : backing_off;
  return record.demand_error.empty() ? active : demand_failed;
}

PoolStatus status_of_pool(const Site& site, const PoolsReport& tended, const Pool& pool) {
  PoolStatus status{.pool = &pool};
  const auto pass =
      std::ranges::find(tended.pools, pool.name, [](const PoolPass& each) { return each.record.name; });
  if (pass != tended.pools.end()) {
    status.record = pass->record;
    status.actions = pass->actions;
  } else {
    status.record = pool_record(site.ledger(), site.name(), pool.name);
    if (!status.record.tended) status.record.reason = "no pass has tended it yet";
    if (tended.tended) status.record.reason = "another rq-watch is tending it";
  }
  status.condition = condition_of(status.record, site.now());
  for (const PilotAction& action : status.actions)
    (action.kind == PilotAction::Kind::send ? status.sent : status.cancelled) += action.count;
  return status;
}

void count_live_pilots(const Site& site, PoolStatus& status) {
  const Instant now = site.now();
  for (Pilot& pilot : live_pilots(site.ledger(), site.name(), status.record.name)) {
    if (pilot.job.state != State::running) {
      ++status.waiting;
      continue;
    }
    status.workers += pilot.grant().nodes;
    if (status.pool != nullptr && is_starting(pilot, *status.pool, now)) ++status.starting;
    status.running.push_back(std::move(pilot));
  }
}

}  // namespace

std::optional<Seconds> time_left(const Pilot& pilot, Instant now) {
  const std::optional<Seconds>& limit = pilot.grant().time;
  if (!limit || !pilot.job.started) return std::nullopt;
  return std::clamp(*pilot.job.started + *limit - now, 0s, *limit);
}

std::optional<Seconds> idle_time(const Pilot& pilot) {
  const PilotLoad& load = pilot.load;
  return load.last && load.idle ? std::optional{load.last->time - load.idle->time} : std::nullopt;
}

std::optional<Seconds> time_to_leave(const Pilot& pilot, const PoolStatus& status, Instant now) {
  const std::optional<Seconds> left = time_left(pilot, now);
  const Pool* const pool = status.pool;
  if (pool == nullptr || !pool->idle_timeout) return left;
  // The backstop keeps the floor, and its clock only runs while there is no demand.
  if (pool->cancel_idle && status.waiting + std::ssize(status.running) <= pool->min_allocations) return left;
  if (!idle_time(pilot)) return std::nullopt;
  const std::optional<CpuReading>& since = pool->cancel_idle ? pilot.load.quiet : pilot.load.idle;
  if (!since || idle_time(pilot) == 0s) return left;
  return std::clamp(since->time + *pool->idle_timeout - now, 0s, left.value_or(max_duration));
}

std::vector<PoolStatus> pool_statuses(const Site& site, const PoolsReport& tended) {
  std::vector<PoolStatus> statuses;
  Strings removed = pools_with_pilots(site.ledger(), site.name());
  for (const Pool& pool : site.profile().pools) {
    statuses.push_back(status_of_pool(site, tended, pool));
    std::erase(removed, pool.name);
  }
  for (const std::string& name : removed) {
    const std::string advice =
        fmt::format("it is not in the profile; rq-submit --cancel pool={} ends its pilots", name);
    statuses.push_back(
        {.condition = PoolStatus::Condition::removed, .record = {.name = name, .reason = advice}});
  }
  for (PoolStatus& status : statuses) count_live_pilots(site, status);
  return statuses;
}

}  // namespace rq
