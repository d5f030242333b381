-- What the agent does inside an allocation: packs, warnings and measurements.

-- The pack that has the job, or in which it ended. `task_index` is then its ticket there.
ALTER TABLE job ADD COLUMN pack INTEGER;
ALTER TABLE job ADD COLUMN continues_left INTEGER NOT NULL DEFAULT 0;
-- It is warned so long before its time limit.
ALTER TABLE job ADD COLUMN warning_s INTEGER;
DROP INDEX job_unsettled;
CREATE INDEX job_unsettled ON job (site, state = 'deferred', pack) WHERE settled = 0;
CREATE INDEX job_to_recall ON job (pack) WHERE pack NOT NULL AND settled = 0 AND (cancel_requested OR wants_hold);

-- The folder with its jobs' measurements, if any of them is measured.
ALTER TABLE submission ADD COLUMN measured_in TEXT;
ALTER TABLE attempt ADD COLUMN measured_node TEXT;
-- The job went on from where this attempt stopped.
ALTER TABLE attempt ADD COLUMN continued INTEGER NOT NULL DEFAULT 0;

-- A pack is a job of the pool '(pack)'. Its attempts are what the scheduler billed, and its tasks have attempts
-- too. So that every sum counts that time once, a pack also has attempts numbered 0 and below, with negative cores,
-- GPUs and charge: what it has lent to its tasks.
CREATE TABLE pack (
  job INTEGER PRIMARY KEY,
  site TEXT NOT NULL,
  -- Its tasks stood in this line while they were deferred.
  line INTEGER NOT NULL,
  bundle TEXT,
  folder TEXT NOT NULL,
  slots INTEGER NOT NULL,
  slot_cores INTEGER NOT NULL,
  slot_gpus INTEGER NOT NULL,
  slot_mem_bytes INTEGER,
  linger_s INTEGER NOT NULL,
  tickets INTEGER NOT NULL,
  -- How far the agent's records have been read, and what they have said.
  read_bytes INTEGER NOT NULL,
  attended INTEGER NOT NULL,
  node TEXT,
  alive INTEGER,
  runs INTEGER NOT NULL,
  lent_s INTEGER NOT NULL,
  lent_since INTEGER,
  -- What its tasks are booked at, from its first run on.
  queue TEXT,
  slot_charge REAL NOT NULL,
  -- When its last task left it, after it had ended.
  closed INTEGER,
  -- Why it ran no task, if that was a fault.
  trouble TEXT
);
CREATE INDEX pack_open ON pack (site) WHERE closed IS NULL;
CREATE INDEX pack_by_line ON pack (line);
DROP INDEX attempt_again;
CREATE INDEX attempt_again ON attempt (job) WHERE number != 1;

DROP VIEW jobs;
CREATE VIEW jobs AS
SELECT id, job_id, key, site, source, user, account, name, class, queue, pool, state, exit_code, attempts,
       cores, mem_bytes, gpus, nodes, time_s,
       requested_cores, requested_mem_bytes, requested_gpus, requested_nodes, requested_time_s,
       input_bytes, submitted, started, ended,
       (SELECT sum(a.elapsed_s) FROM attempts a WHERE a.id = job.id AND attempt > 0) AS elapsed_s,
       (SELECT sum(a.cpu_s) FROM attempts a WHERE a.id = job.id) AS cpu_s,
       (SELECT max(a.peak_mem_bytes) FROM attempts a WHERE a.id = job.id) AS peak_mem_bytes,
       (SELECT CASE WHEN count(*) = count(a.total_cores) THEN total(a.elapsed_s * a.total_cores) / 3600 END
        FROM attempts a WHERE a.id = job.id) AS core_hours,
       nullif(pack, 0) AS pack
FROM job;
