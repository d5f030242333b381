-- To recognise what rq submitted itself, where a record shows no token.
CREATE INDEX submission_by_batch_id ON submission (batch_id, site);
CREATE INDEX attempt_of_submission ON attempt (submission, task_index) WHERE submission IS NOT NULL;

-- Up to when passes have read the scheduler's history for jobs to adopt.
CREATE TABLE adoption (
  site TEXT PRIMARY KEY,
  read_until INTEGER NOT NULL
) WITHOUT ROWID;
