#include "rq/pools/report.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "rq/pools/load.hpp"
#include "rq/pools/plan.hpp"

namespace rq {
namespace {

struct PoolView {
  /// Null for a pool that the profile no longer has.
  const Pool* pool = nullptr;
  PoolPass pass;
  Count waiting = 0;
  Count running = 0;
  Count starting = 0;
  Count workers = 0;

  Count acted(std::string_view verb) const {
    Count count = 0;
    for (const PilotAction& action : pass.actions)
      count += action.action.starts_with(verb) ? action.count : 0;
    return count;
  }

  const char* state(Instant now) const {
    const PoolRecord& record = pass.record;
    if (pool == nullptr) return "removed";
    if (record.health.holds_back(now)) return record.health.paused ? "paused" : "backing_off";
    return record.demand_error.empty() ? "active" : "demand_failed";
  }
};

/// Running pilots, and the name of each one's pool.
struct RunningPilots {
  std::vector<Pilot> pilots;
  Strings pools;
};

PoolView view_pool(const Site& site, const PoolsReport& report, const std::string& name, const Pool* pool) {
  PoolView view{.pool = pool};
  PoolRecord& record = view.pass.record;
  const auto tended =
      std::ranges::find(report.pools, name, [](const PoolPass& pass) { return pass.record.name; });
  if (pool == nullptr) {
    record = {
        .name = name,
        .reason = fmt::format("it is not in the profile; rq-submit --cancel pool={} ends its pilots", name)};
  } else if (tended != report.pools.end()) {
    view.pass = *tended;
  } else {
    record = pool_record(site.ledger(), site.name(), name);
    if (!record.tended) record.reason = "no pass has tended it yet";
    if (report.tended) record.reason = "another rq-watch is tending it";
  }
  return view;
}

std::vector<PoolView> view_pools(const Site& site, const PoolsReport& report, Instant now,
                                 RunningPilots& running) {
  std::vector<PoolView> views;
  Strings removed = pools_with_pilots(site.ledger(), site.name());
  for (const Pool& pool : site.profile().pools) {
    views.push_back(view_pool(site, report, pool.name, &pool));
    std::erase(removed, pool.name);
  }
  for (const std::string& name : removed) views.push_back(view_pool(site, report, name, nullptr));
  for (PoolView& view : views) {
    for (Pilot& pilot : live_pilots(site.ledger(), site.name(), view.pass.record.name)) {
      ++(pilot.state == State::running ? view.running : view.waiting);
      if (pilot.state != State::running) continue;
      view.workers += pilot.nodes;
      if (view.pool != nullptr && is_starting(pilot, *view.pool, now)) ++view.starting;
      running.pilots.push_back(std::move(pilot));
      running.pools.push_back(view.pass.record.name);
    }
  }
  return views;
}

std::string describe_caps(const Pool& pool) {
  Strings caps;
  if (pool.max_pending) caps.push_back(fmt::format("{} pending", *pool.max_pending));
  if (pool.max_allocations) caps.push_back(fmt::format("{} in all", *pool.max_allocations));
  if (pool.max_per_pass != Pool{}.max_per_pass) caps.push_back(fmt::format("{} a pass", pool.max_per_pass));
  if (pool.min_allocations > 0) caps.push_back(fmt::format("at least {}", pool.min_allocations));
  return join(caps, ", ");
}

Section pool_lines(const std::vector<PoolView>& views, Instant now) {
  using enum ColumnKind;
  const bool any_misfit =
      std::ranges::any_of(views, [](const PoolView& view) { return view.pass.record.no_fit > 0; });
  Section section("pool",
                  {{"name", text, ""},
                   {"state", text, "A pool is active, backing_off, paused, demand_failed or removed", false},
                   {"demand", count, "Units of work that wait: covered, uncovered and no_fit together"},
                   {"covered", count, "Units that a waiting or starting pilot has room for"},
                   {"uncovered", count, "Units that have no pilot yet"},
                   {"no_fit", count, "Units that no pilot could hold", any_misfit},
                   {"waiting", count, "Pilots that have not started"},
                   {"running", count, ""},
                   {"starting", count, "Running pilots that are younger than startup_time", false},
                   {"workers", count, "One for each node of each running pilot"},
                   {"sent", count, "Pilots that this pass sent", false},
                   {"cancelled", count, "Pilots that this pass cancelled", false},
                   {"max_pending", count, "The cap on waiting pilots", false},
                   {"max_allocations", count, "The cap on waiting and running pilots together", false},
                   {"max_per_pass", count, "The cap on pilots sent in one pass", false},
                   {"min_allocations", count, "The floor under waiting and running pilots", false},
                   {"caps", text, "A pool's caps and floor, in words"},
                   {"failures", count, "Refusals and early deaths since the pool last worked", false},
                   {"paused_until", instant, "When a pause or back-off ends", false},
                   {"age_s", duration, "", false},
                   {"reason", text, "Why no more pilots are sent, or why work fits nowhere"}});
  for (const PoolView& view : views) {
    const PoolRecord& record = view.pass.record;
    const Pool* const pool = view.pool;
    const auto of_demand = [&](Count part) { return record.demand ? Cell(part) : Cell(); };
    const auto setting = [&](auto Pool::* key) { return pool != nullptr ? Cell(pool->*key) : Cell(); };
    section.add({record.name,
                 view.state(now),
                 record.demand,
                 of_demand(record.covered),
                 of_demand(record.demand.value_or(0) - record.covered - record.no_fit),
                 of_demand(record.no_fit),
                 view.waiting,
                 view.running,
                 view.starting,
                 view.workers,
                 view.acted("send"),
                 view.acted("cancel"),
                 setting(&Pool::max_pending),
                 setting(&Pool::max_allocations),
                 setting(&Pool::max_per_pass),
                 setting(&Pool::min_allocations),
                 pool != nullptr ? describe_caps(*pool) : "",
                 record.health.failures(),
                 record.health.holds_back(now) ? record.health.resumes : std::nullopt,
                 record.tended ? Cell(std::max(now - *record.tended, 0s)) : Cell(),
                 record.reason});
  }
  return section;
}

Section misfit_lines(const std::vector<PoolView>& views) {
  Section section("no_fit", {{"name", ColumnKind::text, ""}, {"reason", ColumnKind::text, ""}});
  for (const PoolView& view : views) {
    for (const std::string_view line : split_words(view.pass.record.misfits, "\n"))
      section.add({view.pass.record.name, line});
  }
  return section;
}

Section action_lines(const std::vector<PoolView>& views, bool dry_run) {
  using enum ColumnKind;
  Section section("pilots", {{"name", text, ""},
                             {"action", text, "What a pass did: send, cancel_surplus or cancel_idle"},
                             {"dry_run", text, "Whether it only would have", dry_run},
                             {"count", count, "To how many like pilots"},
                             {"queue", text, "A pilot's queue"},
                             {"nodes", count, "A pilot's nodes"},
                             {"cores", count, ""},
                             {"mem_bytes", bytes, ""},
                             {"gpus", count, ""},
                             {"time_s", duration, "A pilot's time limit"}});
  for (const PoolView& view : views) {
    for (const auto& [action, queue, grant, pilots] : view.pass.actions) {
      section.add({view.pass.record.name, action, dry_run, pilots, queue, grant.nodes, grant.total_cores(),
                   grant.total_mem(), grant.total_gpus(), grant.time});
    }
  }
  return section;
}

Section allocation_lines(const RunningPilots& running, Instant now) {
  using enum ColumnKind;
  Section section("allocation", {{"name", text, ""},
                                 {"id", count, "A running pilot's id in the ledger"},
                                 {"job_id", text, "Its id in the scheduler"},
                                 {"queue", text, ""},
                                 {"nodes", count, ""},
                                 {"cores", count, ""},
                                 {"busy_cores", real, "Its CPU time over wall time, lately"},
                                 {"mem_bytes", bytes, ""},
                                 {"used_mem_bytes", bytes, "The memory that it uses"},
                                 {"time_left_s", duration, "Until its time limit"},
                                 {"age_s", duration, ""}});
  for (std::size_t at = 0; at < running.pilots.size(); ++at) {
    const Pilot& pilot = running.pilots[at];
    const PilotLoad& load = pilot.load;
    section.add({running.pools[at], pilot.id, pilot.job_id, pilot.queue, pilot.nodes,
                 capped_product(pilot.cores, pilot.nodes), load.busy_cores,
                 pilot.mem ? Cell(*pilot.mem * pilot.nodes) : Cell(), load.mem,
                 pilot.time && pilot.started
                     ? Cell(std::clamp(*pilot.started + *pilot.time - now, 0s, *pilot.time))
                     : Cell(),
                 load.last ? Cell(std::max(now - load.last->time, 0s)) : Cell()});
  }
  return section;
}

}  // namespace

std::vector<Section> pool_sections(const Site& site, const PoolsReport& report, Instant now) {
  RunningPilots running;
  const std::vector<PoolView> views = view_pools(site, report, now, running);
  // A scheduler that cannot tell leaves the load unknown, which the lines show.
  if (report.tended) read_pilot_loads(site, running.pilots);
  std::vector<Section> sections;
  sections.push_back(pool_lines(views, now));
  sections.push_back(misfit_lines(views));
  sections.push_back(action_lines(views, site.is_dry_run()));
  sections.push_back(allocation_lines(running, now));
  return sections;
}

}  // namespace rq
