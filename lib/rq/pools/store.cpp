#include "rq/pools/store.hpp"

#include "rq/ledger/jobs.hpp"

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

PilotLoad load_of(Ledger& ledger, const Job& job) {
  static const std::string sql =
      "SELECT asked, mem_bytes, busy_cores, read, cpu_ms, window_start, window_cpu_ms, quiet_since, "
      "quiet_cpu_ms"
      " FROM pilot WHERE job = ? AND asked IS NOT NULL";
  PilotLoad load;
  Query row = ledger.query(sql, job.id);
  if (!row.next()) return load;
  row.read(load.asked);
  // What was read before a requeue is of another run.
  if (load.asked < job.started) return load;
  row.read(load.mem, load.busy_cores);
  load.last = take_cpu_reading(row);
  load.window = take_cpu_reading(row);
  load.quiet = take_cpu_reading(row);
  return load;
}

std::vector<Pilot> read_pilots(Ledger& ledger, const std::string& clauses, const Strings& values) {
  std::vector<Pilot> pilots;
  ledger.transact([&] {
    std::vector<Job> jobs = jobs_where(ledger, clauses, values);
    pilots.reserve(jobs.size());
    for (Job& job : jobs) {
      if (!job.grant) job.grant.emplace();
      const PilotLoad load = job.state == State::running ? load_of(ledger, job) : PilotLoad{};
      pilots.push_back({std::move(job), load});
    }
  });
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
      "SELECT DISTINCT pool FROM job INDEXED BY job_in_pool"
      " WHERE site = ? AND pool IS NOT NULL AND settled = 0 AND ended IS NULL ORDER BY pool",
      site);
  while (rows.next()) names.push_back(rows.get<std::string>());
  return names;
}

std::vector<Pilot> live_pilots(Ledger& ledger, const std::string& site, const std::string& pool) {
  return read_pilots(
      ledger,
      "INDEXED BY job_in_pool WHERE site = ? AND pool = ? AND settled = 0 AND ended IS NULL ORDER BY id",
      {site, pool});
}

std::vector<Pilot> pilots_longest_unread(Ledger& ledger, const std::string& site, std::size_t most) {
  return read_pilots(
      ledger,
      "WHERE id IN (SELECT id FROM job INDEXED BY job_in_pool LEFT JOIN pilot ON pilot.job = id"
      " WHERE site = ? AND pool IS NOT NULL AND settled = 0 AND state = 'running' AND NOT cancel_requested"
      " ORDER BY CASE WHEN asked >= started THEN asked END, id LIMIT " +
          std::to_string(most) + ") ORDER BY id",
      {site});
}

void save_pilot_load(Ledger& ledger, JobId pilot, const PilotLoad& load) {
  ledger.run("INSERT OR IGNORE INTO pilot (job, judged) VALUES (?, 1)", pilot);
  Query update = ledger.query(
      "UPDATE pilot SET asked = ?, mem_bytes = ?, busy_cores = ?, read = ?, cpu_ms = ?, window_start = ?,"
      " window_cpu_ms = ?, quiet_since = ?, quiet_cpu_ms = ? WHERE job = ?",
      load.asked, load.mem, load.busy_cores);
  for (const auto& reading : {load.last, load.window, load.quiet}) bind_cpu_reading(update, reading);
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
