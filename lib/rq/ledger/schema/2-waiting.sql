-- What deferred work needs, so that no command reads more of it than can move.

-- The file that it is planned from; '-' for none, and NULL for whichever a pass has.
ALTER TABLE job ADD COLUMN profile TEXT;
ALTER TABLE job ADD COLUMN script INTEGER;
-- A path within the spool.
ALTER TABLE job ADD COLUMN environment TEXT;
ALTER TABLE job ADD COLUMN gate TEXT;
ALTER TABLE job ADD COLUMN priority INTEGER NOT NULL DEFAULT 0;
ALTER TABLE job ADD COLUMN line INTEGER NOT NULL DEFAULT 0;
ALTER TABLE submission ADD COLUMN name TEXT;
-- When rq-watch last made a pass.
ALTER TABLE site ADD COLUMN passed INTEGER;
UPDATE site SET passed = listed;

-- Format 1 kept a folder for each bundle, and all jobs of a bundle had the same parents.
UPDATE job SET environment = bundle || '/environment' WHERE bundle IS NOT NULL AND ended IS NULL;
UPDATE job SET gate = bundle WHERE bundle IN (SELECT bundle FROM dependency);

-- The jobs that have a gate wait for its parents.
CREATE TABLE gate_parent (
  gate TEXT NOT NULL,
  parent INTEGER NOT NULL,
  needs_success INTEGER NOT NULL,
  PRIMARY KEY (gate, parent)
) WITHOUT ROWID;
INSERT INTO gate_parent SELECT * FROM dependency;
DROP TABLE dependency;
CREATE INDEX gate_by_parent ON gate_parent (parent);

-- Gates of which a parent has ended, or come back, since a pass last looked.
CREATE TABLE due_gate (gate TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE TRIGGER parent_changes AFTER UPDATE OF state ON job
WHEN old.state != new.state AND coalesce(old.ended, new.ended) IS NOT NULL BEGIN
  INSERT OR IGNORE INTO due_gate SELECT gate FROM gate_parent WHERE parent = new.id;
END;

DROP INDEX job_unsettled;
CREATE INDEX job_unsettled ON job (site, state = 'deferred') WHERE settled = 0;
CREATE INDEX job_in_line
ON job (site, line, priority DESC, id, total_cores, total_gpus, total_mem_bytes, expected_time_s, hourly_charge)
WHERE state = 'deferred';
CREATE INDEX job_at_gate ON job (gate, state) WHERE gate IS NOT NULL;
CREATE INDEX job_by_script ON job (script, ended) WHERE script IS NOT NULL;
CREATE INDEX job_by_environment ON job (environment, ended)
WHERE environment IS NOT NULL AND (ended IS NULL OR reason GLOB 'rq:parent_lost*');
-- Only the folders of format 1 are looked up by their bundle.
DROP INDEX job_by_bundle;
CREATE TABLE bundle_folder (name TEXT NOT NULL, job INTEGER NOT NULL, PRIMARY KEY (name, job)) WITHOUT ROWID;
INSERT INTO bundle_folder SELECT bundle, id FROM job
WHERE bundle IS NOT NULL AND (ended IS NULL OR ended > strftime('%s', 'now') - 31 * 86400);
-- A job that has given its key up can still be found by it.
DROP INDEX job_by_key;
CREATE UNIQUE INDEX job_by_key ON job (site, key, key_part) WHERE key IS NOT NULL;

-- Each text is here once, however many jobs run it.
CREATE TABLE script (id INTEGER PRIMARY KEY AUTOINCREMENT, fingerprint INTEGER NOT NULL, text TEXT NOT NULL);
CREATE INDEX script_by_fingerprint ON script (fingerprint);

-- What keeps deferred jobs from being sent. Obstacles with one cause share an alert.
CREATE TABLE obstacle (
  site TEXT NOT NULL,
  name TEXT NOT NULL,
  cause TEXT NOT NULL,
  reason TEXT,
  since INTEGER NOT NULL,
  next_try INTEGER NOT NULL,
  -- For a cap on queued jobs: the partition, and how many of the ledger's jobs were in it at the refusal.
  partition TEXT,
  cap INTEGER,
  PRIMARY KEY (site, name)
) WITHOUT ROWID;

-- The token on the last line of the spool's list of submissions; another one there means that this ledger was
-- restored from a backup. The submissions that it had missed are kept until their jobs have taken them up.
CREATE TABLE last_sent (token TEXT);
INSERT INTO last_sent VALUES (NULL);
CREATE TABLE missed_sending (
  job INTEGER NOT NULL,
  submission INTEGER NOT NULL,
  task_index INTEGER,
  PRIMARY KEY (job, submission)
) WITHOUT ROWID;
