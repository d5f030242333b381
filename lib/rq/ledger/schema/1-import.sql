-- To recognise what rq submitted itself, where a record shows no token.
CREATE INDEX submission_by_batch_id ON submission (batch_id, site);
CREATE INDEX attempt_of_submission ON attempt (submission, task_index) WHERE submission IS NOT NULL;

-- Up to when passes have read the scheduler's history for jobs to adopt.
CREATE TABLE adoption (
  site TEXT PRIMARY KEY,
  read_until INTEGER NOT NULL
) WITHOUT ROWID;

-- A sum over a range reads only this index. Attempts that end more than a day after the range can only reach
-- into it if they are long, and those are few.
DROP INDEX attempt_by_end;
CREATE INDEX attempt_by_end ON attempt (ended, started, elapsed_s, cores, gpus, hourly_charge, cpu_ms, queue);
CREATE INDEX attempt_long ON attempt (ended, started) WHERE ended - started > 86400;

-- An import adds old jobs after new ones, so ids do not say which of a class are the latest.
CREATE INDEX job_own_by_class ON job (class, site, submitted) WHERE class IS NOT NULL AND source != 'others';
