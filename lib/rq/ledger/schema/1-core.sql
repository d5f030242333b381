-- Instants are UTC epoch seconds, and NULL is unknown. The views at the end are the public interface.

CREATE TABLE site (
  name TEXT PRIMARY KEY,
  scheduler TEXT NOT NULL,
  listing_claimed_ms INTEGER,
  listed INTEGER,
  failing_since INTEGER,
  last_error TEXT,
  submit_slot_ms INTEGER
);

CREATE TABLE submission (
  id INTEGER PRIMARY KEY,
  site TEXT NOT NULL,
  token TEXT NOT NULL UNIQUE,
  stage TEXT NOT NULL,
  batch_id TEXT,
  created INTEGER NOT NULL,
  deadline INTEGER NOT NULL,
  owner TEXT NOT NULL,
  recorded INTEGER NOT NULL,
  message TEXT
);

CREATE TABLE job (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  version INTEGER NOT NULL,
  site TEXT NOT NULL,
  source TEXT NOT NULL,
  state TEXT NOT NULL,
  settled INTEGER NOT NULL,
  queue TEXT,
  account TEXT,
  user TEXT,
  class TEXT,
  name TEXT,
  pool TEXT,
  submitted INTEGER NOT NULL,
  eligible INTEGER,
  started INTEGER,
  ended INTEGER,
  attempts INTEGER NOT NULL,
  exit_code INTEGER,
  reason TEXT,
  job_id TEXT,
  submission INTEGER,
  task_index INTEGER,
  partition TEXT,
  qos TEXT,
  key TEXT,
  key_part INTEGER,
  input_bytes INTEGER,
  revision INTEGER,
  retries_left INTEGER NOT NULL,
  cancel_requested INTEGER NOT NULL,
  missing_since INTEGER,
  last_seen INTEGER,

  requested_cores INTEGER,
  requested_mem_bytes INTEGER,
  requested_gpus INTEGER,
  requested_nodes INTEGER,
  requested_time_s INTEGER,
  cores_origin TEXT,
  mem_origin TEXT,
  gpus_origin TEXT,
  nodes_origin TEXT,
  time_origin TEXT,

  -- The grant, per node.
  cores INTEGER,
  gpus INTEGER,
  nodes INTEGER,
  mem_bytes INTEGER,
  time_s INTEGER,
  mem_per_core_bytes INTEGER,
  disk_bytes INTEGER,
  gpu_type TEXT,
  exclusive INTEGER NOT NULL,
  tasks INTEGER,
  tasks_per_node INTEGER,
  cores_per_task INTEGER,
  gpus_per_task INTEGER,
  min_nodes INTEGER,
  free_nodes INTEGER NOT NULL,

  -- What limits count, over all nodes.
  total_cores INTEGER NOT NULL,
  total_gpus INTEGER NOT NULL,
  total_mem_bytes INTEGER,
  expected_time_s INTEGER,
  hourly_charge REAL NOT NULL,
  -- While an update is under way: until when, and the queue that also has to keep room for the job.
  update_deadline INTEGER,
  update_queue TEXT,

  -- The folder of its script and environment, and all that is needed to plan and send it again.
  bundle TEXT,
  recipe TEXT
);
CREATE INDEX job_unsettled ON job (site) WHERE settled = 0;
CREATE INDEX job_of_submission ON job (submission) WHERE submission IS NOT NULL;
CREATE INDEX job_by_scheduler_id ON job (job_id) WHERE job_id IS NOT NULL;
-- An import adds old jobs after new ones, so ids do not say which of a class are the latest.
CREATE INDEX job_own_by_class ON job (class, site, submitted) WHERE class IS NOT NULL AND source != 'others';
CREATE INDEX job_by_bundle ON job (bundle, ended) WHERE bundle IS NOT NULL;
CREATE INDEX job_never_run ON job (submitted) WHERE attempts = 0;
-- key_part is NULL once a job has given its key up.
CREATE UNIQUE INDEX job_by_key ON job (site, key, key_part) WHERE key_part IS NOT NULL;

-- Resources are totals over all nodes. elapsed_s is as of `seen`, which is the end if there is one.
CREATE TABLE attempt (
  job INTEGER NOT NULL,
  number INTEGER NOT NULL,
  started INTEGER NOT NULL,
  ended INTEGER,
  seen INTEGER NOT NULL,
  elapsed_s INTEGER NOT NULL,
  cores INTEGER,
  gpus INTEGER,
  hourly_charge REAL NOT NULL,
  cpu_ms INTEGER,
  queue TEXT,
  state TEXT NOT NULL,
  interrupted INTEGER NOT NULL,
  exit_code INTEGER,
  nodes INTEGER,
  mem_bytes INTEGER,
  time_s INTEGER,
  peak_mem_bytes INTEGER,
  submission INTEGER,
  task_index INTEGER,
  PRIMARY KEY (job, number)
) WITHOUT ROWID;
CREATE INDEX attempt_again ON attempt (job) WHERE number > 1;
-- A sum over a range reads only this index. Attempts that end more than a day after the range can only reach
-- into it if they are long, and those are few.
CREATE INDEX attempt_by_end ON attempt (ended, started, elapsed_s, cores, gpus, hourly_charge, cpu_ms, queue);
CREATE INDEX attempt_long ON attempt (ended, started) WHERE ended - started > 86400;

-- All jobs of one bundle wait for the same parents.
CREATE TABLE dependency (
  bundle TEXT NOT NULL,
  parent INTEGER NOT NULL,
  needs_success INTEGER NOT NULL,
  PRIMARY KEY (bundle, parent)
) WITHOUT ROWID;

CREATE TABLE revision (
  id INTEGER PRIMARY KEY,
  site TEXT NOT NULL,
  class TEXT NOT NULL,
  number INTEGER NOT NULL,
  created INTEGER NOT NULL,
  definition TEXT NOT NULL,
  UNIQUE (site, class, number)
);

CREATE TABLE job_change (
  job INTEGER NOT NULL,
  time INTEGER NOT NULL,
  what TEXT NOT NULL
);
CREATE INDEX change_of_job ON job_change (job);

CREATE TABLE lease (
  site TEXT NOT NULL,
  name TEXT NOT NULL,
  owner TEXT NOT NULL,
  taken INTEGER NOT NULL,
  expires INTEGER NOT NULL,
  PRIMARY KEY (site, name)
) WITHOUT ROWID;

CREATE VIEW attempts AS
SELECT job AS id, number AS attempt, task_index, queue, state, exit_code, started, ended,
       elapsed_s + CASE WHEN ended IS NULL THEN max(strftime('%s', 'now') - seen, 0) ELSE 0 END AS elapsed_s,
       cores AS total_cores, gpus AS total_gpus, mem_bytes AS total_mem_bytes, nodes, time_s, hourly_charge,
       cpu_ms / 1000.0 AS cpu_s, peak_mem_bytes
FROM attempt;

CREATE VIEW jobs AS
SELECT id, job_id, key, site, source, user, account, name, class, queue, pool, state, exit_code, attempts,
       cores, mem_bytes, gpus, nodes, time_s,
       requested_cores, requested_mem_bytes, requested_gpus, requested_nodes, requested_time_s,
       input_bytes, submitted, started, ended,
       (SELECT sum(a.elapsed_s) FROM attempts a WHERE a.id = job.id) AS elapsed_s,
       (SELECT sum(a.cpu_s) FROM attempts a WHERE a.id = job.id) AS cpu_s,
       (SELECT max(a.peak_mem_bytes) FROM attempts a WHERE a.id = job.id) AS peak_mem_bytes,
       (SELECT CASE WHEN count(*) = count(a.total_cores) THEN total(a.elapsed_s * a.total_cores) / 3600 END
        FROM attempts a WHERE a.id = job.id) AS core_hours
FROM job;

CREATE VIEW changes AS SELECT job AS id, time, what FROM job_change;

CREATE VIEW class_revisions AS SELECT site, class, number AS revision, created, definition FROM revision;
