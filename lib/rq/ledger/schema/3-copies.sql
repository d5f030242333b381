-- Jobs that another ledger submitted. `origin` is the same in every ledger that has the job, and `version` is
-- that of the job in the first one.
CREATE TABLE copied_job (origin TEXT PRIMARY KEY, job INTEGER NOT NULL, version INTEGER NOT NULL) WITHOUT ROWID;
CREATE INDEX origin_of_job ON copied_job (job);
