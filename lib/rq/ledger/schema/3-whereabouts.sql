-- Where a job runs, what it writes, and why it does not start.

-- 1 if it is to be held and 0 if it is to be released, until the scheduler has been told.
ALTER TABLE job ADD COLUMN wants_hold INTEGER;
ALTER TABLE job ADD COLUMN sent_directives TEXT;

-- The files are patterns, since a task's name may depend on what happens when it starts.
ALTER TABLE submission ADD COLUMN directory TEXT;
ALTER TABLE submission ADD COLUMN output TEXT;
ALTER TABLE submission ADD COLUMN error TEXT;

ALTER TABLE attempt ADD COLUMN node TEXT;
ALTER TABLE attempt ADD COLUMN output TEXT;
-- Set only where it is another file than the output.
ALTER TABLE attempt ADD COLUMN error TEXT;

-- What a pass has found out about a job that the scheduler does not start. It is true of one version of the job.
CREATE TABLE outlook (
  job INTEGER PRIMARY KEY,
  version INTEGER NOT NULL,
  expires INTEGER NOT NULL,
  never INTEGER NOT NULL,
  rule TEXT,
  fix TEXT,
  maintenance_start INTEGER,
  maintenance_end INTEGER
);

-- The status counts jobs by class, and must not read the row of every deferred one.
CREATE INDEX job_deferred_by_class ON job (site, class, name, submitted) WHERE state = 'deferred' AND pool IS NULL;
CREATE INDEX job_ended_unrun ON job (site, ended) WHERE attempts = 0 AND ended NOT NULL;

DROP VIEW attempts;
CREATE VIEW attempts AS
SELECT job AS id, number AS attempt, task_index, queue, state, exit_code, started, ended,
       elapsed_s + CASE WHEN ended IS NULL THEN max(strftime('%s', 'now') - seen, 0) ELSE 0 END AS elapsed_s,
       cores AS total_cores, gpus AS total_gpus, mem_bytes AS total_mem_bytes, nodes, time_s, hourly_charge,
       cpu_ms / 1000.0 AS cpu_s, peak_mem_bytes, gpu_ms / 1000.0 AS gpu_s, peak_gpu_mem_bytes,
       node, output, coalesce(error, output) AS error
FROM attempt;
