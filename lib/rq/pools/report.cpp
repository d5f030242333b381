#include "rq/pools/report.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

namespace rq {
namespace {

std::string_view condition_name(PoolStatus::Condition condition) {
  static constexpr std::array names{"active", "backing_off", "paused", "demand_failed", "removed"};
  return names.at(static_cast<std::size_t>(condition));
}

Cell age_cell(std::optional<Instant> time, Instant now) {
  return time ? Cell(std::max(now - *time, 0s)) : Cell();
}

std::string describe_caps(const Pool& pool) {
  Strings caps;
  if (pool.max_pending) caps.push_back(fmt::format("{} pending", *pool.max_pending));
  if (pool.max_allocations) caps.push_back(fmt::format("{} in all", *pool.max_allocations));
  if (pool.max_per_pass != Pool{}.max_per_pass) caps.push_back(fmt::format("{} a pass", pool.max_per_pass));
  if (pool.min_allocations > 0) caps.push_back(fmt::format("at least {}", pool.min_allocations));
  return join(caps, ", ");
}

Columns<PoolRecord> demand_columns() {
  const auto part = [](Count PoolRecord::* units) {
    return [units](const PoolRecord& record) { return record.demand ? Cell(record.*units) : Cell(); };
  };
  using enum ColumnKind;
  return {
      {"demand", count, "Units of work that wait: covered, uncovered and no_fit together",
       &PoolRecord::demand},
      {"covered", count, "Units that a waiting or starting pilot has room for", part(&PoolRecord::covered)},
      {"uncovered", count, "Units that have no pilot yet",
       [](const PoolRecord& record) {
         return record.demand ? Cell(*record.demand - record.covered - record.no_fit) : Cell();
       }},
      {"no_fit", count, "Units that no pilot could hold", part(&PoolRecord::no_fit)}};
}

Columns<Pool> cap_columns() {
  using enum ColumnKind;
  return {
      {"max_pending", count, "The cap on waiting pilots", &Pool::max_pending, false},
      {"max_allocations", count, "The cap on waiting and running pilots together", &Pool::max_allocations,
       false},
      {"max_per_pass", count, "The cap on pilots sent in one pass", &Pool::max_per_pass, false},
      {"min_allocations", count, "The floor under waiting and running pilots", &Pool::min_allocations, false},
      {"caps", text, "A pool's caps and floor, in words", describe_caps}};
}

Columns<PoolStatus> pool_columns(Instant now) {
  using enum ColumnKind;
  Columns<PoolStatus> columns{
      {"name", text, "", [](const PoolStatus& pool) { return pool.record.name; }},
      {"state", text, "A pool is active, backing_off, paused, demand_failed or removed",
       [](const PoolStatus& pool) { return condition_name(pool.condition); }, false}};
  columns.append(demand_columns(), &PoolStatus::record);
  columns.append(
      {{"waiting", count, "Pilots that have not started", &PoolStatus::waiting},
       {"running", count, "", [](const PoolStatus& pool) { return std::ssize(pool.running); }},
       {"starting", count, "Running pilots that are younger than startup_time", &PoolStatus::starting, false},
       {"workers", count, "One for each node of each running pilot", &PoolStatus::workers},
       {"sent", count, "Pilots that this pass sent", &PoolStatus::sent, false},
       {"cancelled", count, "Pilots that this pass cancelled", &PoolStatus::cancelled, false}});
  columns.append(cap_columns(), &PoolStatus::pool);
  const auto resumes = [now](const PoolRecord& record) {
    return record.health.holds_back(now) ? record.health.resumes : std::nullopt;
  };
  return columns.append(
      Columns<PoolRecord>{
          {"failures", count, "Refusals and early deaths since the pool last worked",
           [](const PoolRecord& record) { return record.health.failures(); }, false},
          {"paused_until", instant, "When a pause or back-off ends", resumes, false},
          {"age_s", duration, "", [now](const PoolRecord& record) { return age_cell(record.tended, now); },
           false},
          {"reason", text, "Why no more pilots are sent, or why work fits nowhere", &PoolRecord::reason}},
      &PoolStatus::record);
}

Columns<Pool> idle_timeout_column(bool in_text) {
  return {{"idle_timeout_s", ColumnKind::duration, "How long a pool's workers stay without work",
           &Pool::idle_timeout, in_text}};
}

}  // namespace

Section pool_section(const std::vector<PoolStatus>& pools, Instant now) {
  Columns<PoolStatus> columns = pool_columns(now);
  columns["no_fit"].in_text =
      std::ranges::any_of(pools, [](const PoolStatus& pool) { return pool.record.no_fit > 0; });
  columns.append(idle_timeout_column(false), &PoolStatus::pool);
  SectionOf<PoolStatus> section("pool", columns);
  for (const PoolStatus& pool : pools) section.add(pool);
  return section;
}

Section misfit_section(const std::vector<PoolStatus>& pools) {
  struct Misfit {
    std::string_view pool;
    std::string_view reason;
  };
  SectionOf<Misfit> section("no_fit", {{"name", ColumnKind::text, "", &Misfit::pool},
                                       {"reason", ColumnKind::text, "", &Misfit::reason}});
  for (const PoolStatus& pool : pools) {
    for (const std::string_view line : split_words(pool.record.misfits, "\n"))
      section.add({pool.record.name, line});
  }
  return section;
}

Section allocation_section(const std::vector<PoolStatus>& pools, Instant now) {
  using enum ColumnKind;
  struct Allocation {
    const Pilot* pilot;
    const Pool* pool;
    std::optional<Seconds> leaves_in;
  };
  Columns<Allocation> columns;
  columns.append(
      Columns<Pilot>{
          {"name", text, "", [](const Pilot& pilot) { return pilot.job.pool; }},
          {"id", count, "A running pilot's id in the ledger",
           [](const Pilot& pilot) { return pilot.job.id; }},
          {"job_id", text, "Its id in the scheduler", [](const Pilot& pilot) { return pilot.job.job_id; }},
          {"queue", text, "", [](const Pilot& pilot) { return pilot.job.queue; }},
          {"nodes", count, "", [](const Pilot& pilot) { return pilot.grant().nodes; }},
          {"cores", count, "",
           [](const Pilot& pilot) { return capped_product(pilot.grant().cores, pilot.grant().nodes); }},
          {"busy_cores", real, "Its CPU time over wall time, lately",
           [](const Pilot& pilot) { return pilot.load.busy_cores; }},
          {"mem_bytes", bytes, "",
           [](const Pilot& pilot) {
             return pilot.grant().mem ? Cell(*pilot.grant().mem * pilot.grant().nodes) : Cell();
           }},
          {"used_mem_bytes", bytes, "The memory that it uses",
           [](const Pilot& pilot) { return pilot.load.mem; }},
          {"time_left_s", duration, "Until its time limit",
           [now](const Pilot& pilot) { return time_left(pilot, now); }},
          {"age_s", duration, "",
           [now](const Pilot& pilot) {
             return pilot.load.last ? age_cell(pilot.load.last->time, now) : Cell();
           }},
          {"idle_s", duration, "How long it had been without CPU load at that reading", idle_time}},
      &Allocation::pilot);
  columns.append(idle_timeout_column(true), &Allocation::pool);
  columns.append({{"leaves_in_s", duration, "Until its time limit or, if it stays idle, its idle timeout",
                   &Allocation::leaves_in}});
  SectionOf<Allocation> section("allocation", columns);
  for (const PoolStatus& pool : pools) {
    for (const Pilot& pilot : pool.running) section.add({&pilot, pool.pool, time_to_leave(pilot, pool, now)});
  }
  return section;
}

std::string_view name_of(PilotAction::Kind kind) {
  static constexpr std::array names{"send", "cancel_surplus", "cancel_idle"};
  return names.at(static_cast<std::size_t>(kind));
}

}  // namespace rq
