-- What the last pass found, and what must outlast it.
CREATE TABLE pool (
  site TEXT NOT NULL,
  name TEXT NOT NULL,
  tended INTEGER,
  demand INTEGER,
  covered INTEGER NOT NULL,
  no_fit INTEGER NOT NULL,
  misfits TEXT,
  reason TEXT,
  demand_error TEXT,
  refusals INTEGER NOT NULL,
  deaths INTEGER NOT NULL,
  counted_from INTEGER NOT NULL,
  last_failure TEXT,
  resumes INTEGER,
  paused INTEGER NOT NULL,
  PRIMARY KEY (site, name)
) WITHOUT ROWID;

-- Notes on a pool's job, until it has ended and the pool has learned from that.
CREATE TABLE pilot (
  job INTEGER PRIMARY KEY,
  demand_when_sent INTEGER,
  judged INTEGER NOT NULL DEFAULT 0,
  asked INTEGER,
  read INTEGER,
  cpu_ms INTEGER,
  mem_bytes INTEGER,
  busy_cores REAL,
  window_start INTEGER,
  window_cpu_ms INTEGER,
  quiet_since INTEGER,
  quiet_cpu_ms INTEGER
);

CREATE INDEX job_in_pool ON job (site, pool) WHERE pool IS NOT NULL AND settled = 0;
