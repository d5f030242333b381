-- One run of a command under rq-submit --intercept.
CREATE TABLE workflow (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  site TEXT NOT NULL,
  scheduler TEXT NOT NULL,
  profile TEXT NOT NULL,
  name TEXT,
  -- What its flags ask of every job, in the form of job.recipe.
  recipe TEXT NOT NULL,
  -- Its deferred jobs go on when it has ended.
  outlived INTEGER NOT NULL,
  owner TEXT NOT NULL,
  -- Where the owner cannot be seen, it is taken for dead from then on.
  expires INTEGER NOT NULL,
  ended INTEGER,
  -- It has ended, and passes have nothing more to do for it.
  settled INTEGER NOT NULL
);
CREATE INDEX workflow_unsettled ON workflow (site) WHERE NOT settled;

-- What a front end would have said, had a manager not been reading its output.
CREATE TABLE workflow_note (workflow INTEGER NOT NULL, text TEXT NOT NULL);

CREATE TABLE intercepted_job (
  job INTEGER PRIMARY KEY,
  workflow INTEGER NOT NULL,
  -- The id that sbatch printed; NULL if that was Slurm's own.
  shown_id INTEGER,
  array_index INTEGER,
  -- As the manager gave them.
  partition TEXT,
  comment TEXT,
  directory TEXT,
  -- The file that tells the manager of a failure, until rq has written it.
  failure_file TEXT,
  -- Set once its workflow has left it deferred: 1 if rq then put it on hold, and 0 if it was on hold already.
  parked INTEGER,
  -- A copy of job.ended, so that an index finds the unfinished ones.
  ended INTEGER
);
CREATE INDEX intercepted_by_workflow ON intercepted_job (workflow, ended, parked);
CREATE INDEX intercepted_by_shown_id ON intercepted_job (shown_id);
CREATE INDEX intercepted_by_end ON intercepted_job (ended);
CREATE INDEX intercepted_untold ON intercepted_job (ended) WHERE failure_file NOT NULL;
CREATE TRIGGER intercepted_ends AFTER UPDATE OF ended ON job WHEN old.ended IS NOT new.ended BEGIN
  UPDATE intercepted_job SET ended = new.ended WHERE job = new.id;
END;

-- The user's other jobs in Slurm's last listing, kept while a workflow runs so that its squeue can show them.
CREATE TABLE untracked_job (
  site TEXT NOT NULL,
  job_id TEXT NOT NULL,
  name TEXT,
  state TEXT NOT NULL,
  reason TEXT,
  partition TEXT,
  account TEXT,
  comment TEXT,
  node TEXT,
  nodes INTEGER,
  cores INTEGER,
  mem_bytes INTEGER,
  time_s INTEGER,
  submitted INTEGER,
  started INTEGER,
  ended INTEGER
);
