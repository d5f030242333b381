#include "rq/pools/store.hpp"

#include <fmt/format.h>

#include "rq/ledger/selection.hpp"

namespace rq {
namespace {

template <typename Record, typename Use>
void pool_record_columns(Record& record, Use use) {
  auto& health = record.health;
  use(record.tended, record.demand, record.covered, record.no_fit, record.misfits, record.reason,
      record.demand_error, health.refusals, health.deaths, health.counted_from, health.last_failure,
      health.resumes, health.paused);
}

std::optional<CpuReading> take_cpu_reading(Query& row) {
  const auto time = row.get<std::optional<Instant>>();
  const auto cpu = row.get<Milliseconds>();
  return time ? std::optional{CpuReading{*time, cpu}} : std::nullopt;
}

void bind_cpu_reading(Query& query, const std::optional<CpuReading>& reading) {
  reading ? query.bind(reading->time, reading->cpu) : query.bind(std::nullopt, std::nullopt);
}

constexpr const char* live_pilots_of_site =
    " FROM job INDEXED BY job_in_pool LEFT JOIN pilot ON pilot.job = id"
    " WHERE site = ? AND settled = 0 AND ended IS NULL";
constexpr const char* pilot_columns =
    "SELECT id, job_id, state, cancel_requested, pool, queue, account, user, started, requested_cores,"
    " requested_gpus, requested_mem_bytes, nodes, cores, gpus, gpu_type, job.mem_bytes, disk_bytes, time_s,"
    " asked, pilot.mem_bytes, busy_cores, read, cpu_ms, window_start, window_cpu_ms, quiet_since,"
    " quiet_cpu_ms, idle_since, idle_cpu_ms";

std::vector<Pilot> read_pilots(Query rows, std::size_t expected) {
  std::vector<Pilot> pilots;
  pilots.reserve(expected);
  while (rows.next()) {
    auto& [job, load] = pilots.emplace_back();
    Grant& grant = job.grant.emplace();
    job.version = -1;
    rows.read(job.id, job.job_id, job.state, job.cancel_requested, job.pool, job.queue, job.account, job.user,
              job.started, job.requested.cores, job.requested.gpus, job.requested.mem, grant.nodes,
              grant.cores, grant.gpus, grant.gpu_type, grant.mem, grant.disk, grant.time, load.asked);
    // What was read before a requeue is of another run.
    if (!load.asked || load.asked < job.started) continue;
    rows.read(load.mem, load.busy_cores);
    load.last = take_cpu_reading(rows);
    load.window = take_cpu_reading(rows);
    load.quiet = take_cpu_reading(rows);
    load.idle = take_cpu_reading(rows);
  }
  return pilots;
}

}  // namespace

PoolRecord pool_record(Ledger& ledger, const std::string& site, const std::string& name) {
  PoolRecord record{.name = name};
  Query row = ledger.query(
      "SELECT tended, demand, covered, no_fit, misfits, reason, demand_error, refusals, deaths, counted_from,"
      " last_failure, resumes, paused FROM pool WHERE site = ? AND name = ?",
      site, name);
  if (row.next()) pool_record_columns(record, [&](auto&... fields) { row.read(fields...); });
  return record;
}

void save_pool_record(Ledger& ledger, const std::string& site, const PoolRecord& record) {
  pool_record_columns(record, [&](const auto&... fields) {
    ledger.run("REPLACE INTO pool VALUES (?,?,?,?,?,?,?,?,?,?,?,?,?,?,?)", site, record.name, fields...);
  });
}

Strings pools_with_pilots(Ledger& ledger, const std::string& site) {
  Strings names;
  Query rows = ledger.query(
      fmt::format("SELECT DISTINCT pool FROM job INDEXED BY job_in_pool WHERE site = ? AND pool IS NOT NULL"
                  " AND {} AND settled = 0 AND ended IS NULL ORDER BY pool",
                  is_no_pack),
      site);
  while (rows.next()) names.push_back(rows.get<std::string>());
  return names;
}

std::vector<Pilot> live_pilots(Ledger& ledger, const std::string& site, const std::string& pool) {
  const auto most = ledger.value<Count>(
      "SELECT count(*) FROM job INDEXED BY job_in_pool WHERE site = ? AND pool = ? AND settled = 0", site,
      pool);
  return read_pilots(
      ledger.query(fmt::format("{}{} AND pool = ? ORDER BY id", pilot_columns, live_pilots_of_site), site,
                   pool),
      most.value_or(0));
}

std::vector<Pilot> pilots_longest_unread(Ledger& ledger, const std::string& site, std::size_t most) {
  const std::string sql = fmt::format(
      "{}{} AND pool IS NOT NULL AND {} AND state = 'running' AND NOT cancel_requested"
      " ORDER BY asked, id LIMIT {}",
      pilot_columns, live_pilots_of_site, is_no_pack, most);
  return read_pilots(ledger.query(sql, site), most);
}

void save_pilot_load(Ledger& ledger, JobId pilot, const PilotLoad& load) {
  ledger.run("INSERT OR IGNORE INTO pilot (job, judged) VALUES (?, 1)", pilot);
  Query update = ledger.query(
      "UPDATE pilot SET asked = ?, mem_bytes = ?, busy_cores = ?, read = ?, cpu_ms = ?, window_start = ?,"
      " window_cpu_ms = ?, quiet_since = ?, quiet_cpu_ms = ?, idle_since = ?, idle_cpu_ms = ? WHERE job = ?",
      load.asked, load.mem, load.busy_cores);
  for (const auto& reading : {load.last, load.window, load.quiet, load.idle})
    bind_cpu_reading(update, reading);
  update.bind(pilot).next();
}

void forget_quiet_spells(Ledger& ledger, const std::string& site, const std::string& pool) {
  ledger.run(
      "UPDATE pilot SET quiet_since = NULL, quiet_cpu_ms = NULL WHERE quiet_since IS NOT NULL"
      " AND EXISTS (SELECT 1 FROM job WHERE id = pilot.job AND site = ? AND pool = ?)",
      site, pool);
}

std::vector<PilotFate> unjudged_pilots(Ledger& ledger, const std::string& site, const std::string& pool,
                                       Seconds old_enough) {
  std::vector<PilotFate> fates;
  Query rows = ledger.query(
      "SELECT id, job.state, cancel_requested, interrupted, elapsed_s, job.exit_code, demand_when_sent"
      " FROM pilot CROSS JOIN job ON id = pilot.job LEFT JOIN attempt ON attempt.job = id AND number = "
      "attempts"
      " WHERE judged = 0 AND site = ?1 AND pool = ?2 AND (job.ended IS NOT NULL OR (job.state = 'running'"
      " AND missing_since IS NULL AND job.started + ?3 <= (SELECT listed FROM site WHERE name = ?1)))"
      " ORDER BY pilot.job",
      site, pool, old_enough);
  while (rows.next()) {
    PilotFate& fate = fates.emplace_back();
    rows.read(fate.id, fate.state, fate.cancel_requested, fate.interrupted, fate.lifetime, fate.exit_code,
              fate.demand_when_sent);
  }
  return fates;
}

void note_pilot(Ledger& ledger, const Job& job) {
  ledger.run(
      "REPLACE INTO pilot (job, demand_when_sent) VALUES (?, (SELECT demand FROM pool WHERE site = ? AND "
      "name = ?))",
      job.id, job.site, job.pool);
}

void mark_judged(Ledger& ledger, JobId pilot) {
  ledger.run("UPDATE pilot SET judged = 1 WHERE job = ?", pilot);
}

void forget_ended_pilots(Ledger& ledger) {
  ledger.run(
      "DELETE FROM pilot WHERE judged = 1"
      " AND NOT EXISTS (SELECT 1 FROM job WHERE id = pilot.job AND ended IS NULL)");
}

}  // namespace rq
