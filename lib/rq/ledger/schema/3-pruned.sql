-- What is left of pruned jobs: the use that like jobs made on one local day, from `started` to `ended`.
CREATE TABLE daily_total (
  site TEXT NOT NULL,
  source TEXT NOT NULL,
  user TEXT,
  account TEXT,
  class TEXT,
  queue TEXT,
  pool TEXT,
  state TEXT NOT NULL,
  day INTEGER NOT NULL,
  -- The last day before this row on which its jobs had a part, anywhere and in this queue. A sum over several
  -- days needs them to count each job once.
  seen_before INTEGER,
  in_queue_before INTEGER,
  started INTEGER NOT NULL,
  ended INTEGER NOT NULL,
  -- Its jobs had all ended before this.
  pruned_until INTEGER NOT NULL,
  jobs INTEGER NOT NULL,
  core_s REAL NOT NULL,
  gpu_s REAL NOT NULL,
  charge_s REAL NOT NULL,
  cpu_ms REAL
);
CREATE INDEX daily_total_by_end ON daily_total (ended);

CREATE VIEW daily_totals AS
SELECT day, site, source, user, account, class, queue, pool, state, jobs, core_s / 3600 AS core_hours,
       gpu_s / 3600 AS gpu_hours, cpu_ms / 3.6e6 AS cpu_hours, charge_s / 3600 AS charge
FROM daily_total;
