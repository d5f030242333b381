BEGIN TRANSACTION;
CREATE TABLE adoption (
  site TEXT PRIMARY KEY,
  read_until INTEGER NOT NULL
) WITHOUT ROWID;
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
INSERT INTO "attempt" VALUES(1,1,@NOW-2@,@NOW-2@,@NOW-2@,0,1,0,1.0,8,'main','completed',0,0,1,NULL,300,3063808,1,NULL);
INSERT INTO "attempt" VALUES(2,1,@NOW-2@,@NOW-1@,@NOW-1@,1,1,0,1.0,7,'main','failed',0,3,1,NULL,300,3010560,2,NULL);
INSERT INTO "attempt" VALUES(3,1,@NOW-1@,NULL,@NOW-1@,0,1,0,1.0,NULL,'main','running',0,NULL,1,NULL,3600,NULL,3,NULL);
INSERT INTO "attempt" VALUES(4,1,@NOW-1@,@NOW+0@,@NOW+0@,1,1,0,1.0,6,'main','timeout',0,143,1,NULL,1,2924544,4,NULL);
CREATE TABLE dependency (
  bundle TEXT NOT NULL,
  parent INTEGER NOT NULL,
  needs_success INTEGER NOT NULL,
  PRIMARY KEY (bundle, parent)
) WITHOUT ROWID;
INSERT INTO "dependency" VALUES('32ca08ebd6130b7c',9,1);
INSERT INTO "dependency" VALUES('9fb75f32bb5880d1',8,1);
INSERT INTO "dependency" VALUES('a1af2bed1a762b52',8,0);
INSERT INTO "dependency" VALUES('d4fc26d6b4409413',4,1);
INSERT INTO "dependency" VALUES('d4fc26d6b4409413',6,1);
CREATE TABLE event (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  site TEXT NOT NULL,
  time INTEGER NOT NULL,
  kind TEXT NOT NULL,
  subject TEXT NOT NULL,
  message TEXT NOT NULL,
  detail TEXT,
  -- Each outlet is done with it: standard output, mail and notify.command.
  shown INTEGER NOT NULL DEFAULT 0,
  mailed INTEGER NOT NULL DEFAULT 0,
  piped INTEGER NOT NULL DEFAULT 0
);
INSERT INTO "event" VALUES(1,'old',@NOW-1@,'job_failed','2','job 2 (broken) ended: failed, exit status 3',NULL,1,0,0);
CREATE TABLE heartbeat (
  owner TEXT PRIMARY KEY,
  site TEXT NOT NULL,
  name TEXT NOT NULL,
  beat INTEGER NOT NULL,
  expires INTEGER NOT NULL
) WITHOUT ROWID;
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
INSERT INTO "job" VALUES(1,3,'old','rq','completed',1,'main',NULL,'me',NULL,'done',NULL,@NOW-2@,@NOW-2@,@NOW-2@,@NOW-2@,1,0,NULL,'1',1,NULL,'main',NULL,NULL,NULL,NULL,NULL,0,0,NULL,NULL,1,NULL,0,1,300,NULL,NULL,NULL,NULL,'flag',1,0,1,NULL,300,NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,0,1,0,NULL,300,1.0,NULL,NULL,'5e125968cfedfbb3','{"arguments":["@HOME@/note","done","0"],"directory":"@HOME@/work/done","flags":{"time":300},"output":"out","umask":23,"user":"me"}');
INSERT INTO "job" VALUES(2,3,'old','rq','failed',1,'main',NULL,'me',NULL,'broken',NULL,@NOW-2@,@NOW-2@,@NOW-2@,@NOW-1@,1,3,NULL,'2',2,NULL,'main',NULL,NULL,NULL,NULL,NULL,0,0,NULL,NULL,1,NULL,0,1,300,NULL,NULL,NULL,NULL,'flag',1,0,1,NULL,300,NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,0,1,0,NULL,300,1.0,NULL,NULL,'7ed4ec20d285b0f1','{"arguments":["@HOME@/note","broken","3"],"directory":"@HOME@/work/broken","flags":{"time":300},"output":"out","umask":23,"user":"me"}');
INSERT INTO "job" VALUES(3,2,'old','rq','running',0,'main',NULL,'me',NULL,'workers','workers',@NOW-1@,@NOW-1@,@NOW-1@,NULL,1,NULL,NULL,'3',3,NULL,'main',NULL,NULL,NULL,NULL,NULL,0,0,NULL,NULL,1,NULL,0,1,3600,'flag',NULL,'flag','flag','flag',1,0,1,NULL,3600,NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,0,1,0,NULL,3600,1.0,NULL,NULL,NULL,'{"arguments":["/bin/bash","-c","if [[ $RQ_TIME_S ]]; then\n  _rq_age=$(command -p ps -o etimes= -p $$ 2>/dev/null)\n  ((_rq_age < RQ_TIME_S)) || _rq_age=0\n  export RQ_TIME_LEFT_S=$((RQ_TIME_S - _rq_age))\nfi\nexec /bin/bash -c -- \"$1\"","rq-pilot","exec sleep 600"],"directory":"@HOME@","flags":{"cores":1,"gpus":0,"nodes":1,"time":3600},"output":"@HOME@/.local/state/rq/ledger.db.spool/pilots/workers-%j.out","queues":["main"],"user":"me","variables":{"RQ_POOL":"workers"},"without_margin":true}');
INSERT INTO "job" VALUES(4,3,'old','rq','deferred',0,'main',NULL,'me',NULL,'retried',NULL,@NOW-1@,@NOW-1@,@NOW-1@,NULL,1,NULL,'retry after timeout',NULL,NULL,NULL,'main',NULL,NULL,NULL,NULL,NULL,0,0,NULL,NULL,1,NULL,0,1,1,NULL,NULL,NULL,NULL,'flag',1,0,1,NULL,1,NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,0,1,0,NULL,1,1.0,NULL,NULL,'4e7e5e87619a0986','{"arguments":["two words"],"defer":true,"directory":"@HOME@/work/retried","flags":{"time":1},"interpreter":["/bin/sh"],"least_time":60,"output":"out","retries":1,"umask":23,"user":"me"}');
INSERT INTO "job" VALUES(5,2,'old','rq','pending',0,'main',NULL,'me','gated','pending',NULL,@NOW+0@,@NOW+0@,NULL,NULL,0,NULL,'waiting for cores or memory','5',5,NULL,'main',NULL,NULL,NULL,NULL,1,0,0,NULL,NULL,1,NULL,0,1,300,NULL,NULL,NULL,NULL,'flag',1,0,1,NULL,300,NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,0,1,0,NULL,300,1.0,NULL,NULL,'5685f2e4bb1bae84','{"arguments":["two words"],"class":"gated","directory":"@HOME@/work/pending","flags":{"time":300},"interpreter":["/bin/sh"],"output":"out","umask":23,"user":"me"}');
INSERT INTO "job" VALUES(6,0,'old','rq','deferred',0,'main',NULL,'me','gated','script',NULL,@NOW+0@,NULL,NULL,NULL,0,NULL,'a limit is full',NULL,NULL,NULL,'main',NULL,NULL,NULL,NULL,1,0,0,NULL,NULL,2,NULL,0,1,300,'flag',NULL,NULL,NULL,'flag',2,0,1,NULL,300,NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,0,2,0,NULL,300,2.0,NULL,NULL,'cd0073bf5361505b','{"arguments":["two words"],"class":"gated","defer":true,"directory":"@HOME@/work/script","flags":{"cores":2,"time":300},"interpreter":["/bin/sh"],"output":"out","umask":23,"user":"me"}');
INSERT INTO "job" VALUES(7,0,'old','rq','deferred',0,'main',NULL,'me','gated','command',NULL,@NOW+0@,NULL,NULL,NULL,0,NULL,'a limit is full',NULL,NULL,NULL,'main',NULL,NULL,NULL,NULL,1,0,0,NULL,NULL,1,NULL,0,1,300,NULL,NULL,NULL,NULL,'flag',1,0,1,NULL,300,NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,0,1,0,NULL,300,1.0,NULL,NULL,'54033b9b825b709c','{"arguments":["@HOME@/note","command","0"],"class":"gated","defer":true,"directory":"@HOME@/work/command","flags":{"time":300},"output":"out","umask":23,"user":"me"}');
INSERT INTO "job" VALUES(8,2,'old','rq','pending',0,'main',NULL,'me',NULL,'failing',NULL,@NOW+0@,@NOW+0@,NULL,NULL,0,NULL,'waiting for cores or memory','6',6,NULL,'main',NULL,NULL,NULL,NULL,NULL,0,0,NULL,NULL,1,NULL,0,1,300,NULL,NULL,NULL,NULL,'flag',1,0,1,NULL,300,NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,0,1,0,NULL,300,1.0,NULL,NULL,'2424c3286c88f03f','{"arguments":["@HOME@/note","failing","3"],"directory":"@HOME@/work/failing","flags":{"time":300},"output":"out","umask":23,"user":"me"}');
INSERT INTO "job" VALUES(9,0,'old','rq','deferred',0,'main',NULL,'me',NULL,'child',NULL,@NOW+0@,NULL,NULL,NULL,0,NULL,'waits for other jobs',NULL,NULL,NULL,'main',NULL,NULL,NULL,NULL,NULL,0,0,NULL,NULL,1,NULL,0,1,300,NULL,NULL,NULL,NULL,'flag',1,0,1,NULL,300,NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,0,1,0,NULL,300,1.0,NULL,NULL,'d4fc26d6b4409413','{"arguments":["two words"],"defer":true,"directory":"@HOME@/work/child","flags":{"time":300},"interpreter":["/bin/sh"],"output":"out","umask":23,"user":"me"}');
INSERT INTO "job" VALUES(10,0,'old','rq','deferred',0,'main',NULL,'me',NULL,'grandchild',NULL,@NOW+0@,NULL,NULL,NULL,0,NULL,'waits for other jobs',NULL,NULL,NULL,'main',NULL,NULL,NULL,NULL,NULL,0,0,NULL,NULL,1,NULL,0,1,300,NULL,NULL,NULL,NULL,'flag',1,0,1,NULL,300,NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,0,1,0,NULL,300,1.0,NULL,NULL,'32ca08ebd6130b7c','{"arguments":["@HOME@/note","grandchild","0"],"defer":true,"directory":"@HOME@/work/grandchild","flags":{"time":300},"output":"out","umask":23,"user":"me"}');
INSERT INTO "job" VALUES(11,0,'old','rq','deferred',0,'main',NULL,'me',NULL,'anyway',NULL,@NOW+0@,NULL,NULL,NULL,0,NULL,'waits for other jobs',NULL,NULL,NULL,'main',NULL,NULL,NULL,NULL,NULL,0,0,NULL,NULL,1,NULL,0,1,300,NULL,NULL,NULL,NULL,'flag',1,0,1,NULL,300,NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,0,1,0,NULL,300,1.0,NULL,NULL,'a1af2bed1a762b52','{"arguments":["@HOME@/note","anyway","0"],"defer":true,"directory":"@HOME@/work/anyway","flags":{"time":300},"output":"out","umask":23,"user":"me"}');
INSERT INTO "job" VALUES(12,0,'old','rq','deferred',0,'main',NULL,'me',NULL,'doomed',NULL,@NOW+0@,NULL,NULL,NULL,0,NULL,'waits for other jobs',NULL,NULL,NULL,'main',NULL,NULL,NULL,NULL,NULL,0,0,NULL,NULL,1,NULL,0,1,300,NULL,NULL,NULL,NULL,'flag',1,0,1,NULL,300,NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,0,1,0,NULL,300,1.0,NULL,NULL,'9fb75f32bb5880d1','{"arguments":["@HOME@/note","doomed","0"],"defer":true,"directory":"@HOME@/work/doomed","flags":{"time":300},"output":"out","umask":23,"user":"me"}');
INSERT INTO "job" VALUES(13,1,'old','rq','pending',0,'main',NULL,'me','tasks','array',NULL,@NOW+0@,NULL,NULL,NULL,0,NULL,NULL,'7_1',7,1,'main',NULL,NULL,NULL,NULL,2,0,0,NULL,NULL,1,NULL,0,1,300,NULL,NULL,NULL,NULL,'flag',1,0,1,NULL,300,NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,0,1,0,NULL,300,1.0,NULL,NULL,'8cd5a09e90fdfd2a','{"arguments":["two words"],"array_index":1,"class":"tasks","defer":true,"directory":"@HOME@/work/array","flags":{"time":300},"interpreter":["/bin/sh"],"ordinal":1,"output":"out","throttle":1,"umask":23,"user":"me"}');
INSERT INTO "job" VALUES(14,1,'old','rq','pending',0,'main',NULL,'me','tasks','array',NULL,@NOW+0@,NULL,NULL,NULL,0,NULL,NULL,'7_2',7,2,'main',NULL,NULL,NULL,NULL,2,0,0,NULL,NULL,1,NULL,0,1,300,NULL,NULL,NULL,NULL,'flag',1,0,1,NULL,300,NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,0,1,0,NULL,300,1.0,NULL,NULL,'8cd5a09e90fdfd2a','{"arguments":["two words"],"array_index":2,"class":"tasks","defer":true,"directory":"@HOME@/work/array","flags":{"time":300},"interpreter":["/bin/sh"],"ordinal":2,"output":"out","throttle":1,"umask":23,"user":"me"}');
INSERT INTO "job" VALUES(15,0,'old','rq','deferred',0,'main',NULL,'me','tasks','array',NULL,@NOW+0@,NULL,NULL,NULL,0,NULL,'a limit is full',NULL,NULL,NULL,'main',NULL,NULL,NULL,NULL,2,0,0,NULL,NULL,1,NULL,0,1,300,NULL,NULL,NULL,NULL,'flag',1,0,1,NULL,300,NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,0,1,0,NULL,300,1.0,NULL,NULL,'8cd5a09e90fdfd2a','{"arguments":["two words"],"array_index":3,"class":"tasks","defer":true,"directory":"@HOME@/work/array","flags":{"time":300},"interpreter":["/bin/sh"],"ordinal":3,"output":"out","throttle":1,"umask":23,"user":"me"}');
INSERT INTO "job" VALUES(16,0,'old','rq','deferred',0,'main',NULL,'me','tasks','array',NULL,@NOW+0@,NULL,NULL,NULL,0,NULL,'a limit is full',NULL,NULL,NULL,'main',NULL,NULL,NULL,NULL,2,0,0,NULL,NULL,1,NULL,0,1,300,NULL,NULL,NULL,NULL,'flag',1,0,1,NULL,300,NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,0,1,0,NULL,300,1.0,NULL,NULL,'8cd5a09e90fdfd2a','{"arguments":["two words"],"array_index":4,"class":"tasks","defer":true,"directory":"@HOME@/work/array","flags":{"time":300},"interpreter":["/bin/sh"],"ordinal":4,"output":"out","throttle":1,"umask":23,"user":"me"}');
INSERT INTO "job" VALUES(17,0,'old','rq','deferred',0,'main',NULL,'me','tasks','array',NULL,@NOW+0@,NULL,NULL,NULL,0,NULL,'a limit is full',NULL,NULL,NULL,'main',NULL,NULL,NULL,NULL,2,0,0,NULL,NULL,1,NULL,0,1,300,NULL,NULL,NULL,NULL,'flag',1,0,1,NULL,300,NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,0,1,0,NULL,300,1.0,NULL,NULL,'8cd5a09e90fdfd2a','{"arguments":["two words"],"array_index":5,"class":"tasks","defer":true,"directory":"@HOME@/work/array","flags":{"time":300},"interpreter":["/bin/sh"],"ordinal":5,"output":"out","throttle":1,"umask":23,"user":"me"}');
INSERT INTO "job" VALUES(18,1,'old','rq','pending',0,'main',NULL,'me',NULL,'keyed',NULL,@NOW+0@,NULL,NULL,NULL,0,NULL,NULL,'8',8,NULL,'main',NULL,'sample-1',0,NULL,NULL,0,0,NULL,NULL,1,NULL,0,1,300,NULL,NULL,NULL,NULL,'flag',1,0,1,NULL,300,NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,0,1,0,NULL,300,1.0,NULL,NULL,'cc268ce9d6ce9204','{"arguments":["@HOME@/note","keyed","0"],"directory":"@HOME@/work/keyed","flags":{"time":300},"output":"out","umask":23,"user":"me"}');
CREATE TABLE job_change (
  job INTEGER NOT NULL,
  time INTEGER NOT NULL,
  what TEXT NOT NULL
);
INSERT INTO "job_change" VALUES(4,@NOW+0@,'retry after timeout: time 1s -> 1m');
CREATE TABLE lease (
  site TEXT NOT NULL,
  name TEXT NOT NULL,
  owner TEXT NOT NULL,
  taken INTEGER NOT NULL,
  expires INTEGER NOT NULL,
  PRIMARY KEY (site, name)
) WITHOUT ROWID;
CREATE TABLE node_pool (
  site TEXT NOT NULL,
  pool INTEGER NOT NULL,
  partition TEXT,
  cores INTEGER
);
INSERT INTO "node_pool" VALUES('old',1,NULL,8);
INSERT INTO "node_pool" VALUES('old',1,'local',8);
CREATE TABLE notice (
  site TEXT NOT NULL,
  name TEXT NOT NULL,
  since INTEGER NOT NULL,
  expires INTEGER NOT NULL,
  text TEXT,
  PRIMARY KEY (site, name)
) WITHOUT ROWID;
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
INSERT INTO "pilot" VALUES(3,NULL,1,@NOW-1@,@NOW-1@,10,1310720,NULL,NULL,NULL,NULL,NULL);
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
INSERT INTO "pool" VALUES('old','workers',@NOW-1@,NULL,0,0,NULL,'no demand command; min_allocations of 1 is met',NULL,0,0,0,NULL,NULL,0);
CREATE TABLE queue_sample (
  site TEXT NOT NULL,
  time INTEGER NOT NULL,
  partition TEXT NOT NULL,
  span_s INTEGER NOT NULL,
  capacity INTEGER,
  busy_cores INTEGER NOT NULL,
  my_cores INTEGER NOT NULL,
  my_waiting INTEGER NOT NULL,
  others_waiting INTEGER NOT NULL,
  others_blocked INTEGER,
  my_held_back_cores INTEGER,
  PRIMARY KEY (site, time, partition)
) WITHOUT ROWID;
INSERT INTO "queue_sample" VALUES('old',@NOW-1@,'',300,8,1,1,0,0,0,0);
CREATE TABLE revision (
  id INTEGER PRIMARY KEY,
  site TEXT NOT NULL,
  class TEXT NOT NULL,
  number INTEGER NOT NULL,
  created INTEGER NOT NULL,
  definition TEXT NOT NULL,
  UNIQUE (site, class, number)
);
INSERT INTO "revision" VALUES(1,'old','gated',1,@NOW+0@,'defaults: 
margin: mem 0% + 0B by 1M, time 0% + 0s by 1s');
INSERT INTO "revision" VALUES(2,'old','tasks',1,@NOW+0@,'defaults: 
margin: mem 0% + 0B by 1M, time 0% + 0s by 1s');
CREATE TABLE site (
  name TEXT PRIMARY KEY,
  scheduler TEXT NOT NULL,
  listing_claimed_ms INTEGER,
  listed INTEGER,
  failing_since INTEGER,
  last_error TEXT,
  submit_slot_ms INTEGER
);
INSERT INTO "site" VALUES('old','local',NULL,@NOW+0@,NULL,NULL,NULL);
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
INSERT INTO "submission" VALUES(1,'old','3a71f06b2fa287df','accepted','1',@NOW-2@,@NOW+59@,'gone',0,NULL);
INSERT INTO "submission" VALUES(2,'old','62c65adba844fb8e','accepted','2',@NOW-2@,@NOW+59@,'gone',0,NULL);
INSERT INTO "submission" VALUES(3,'old','ffbb17e0bac18b9c','accepted','3',@NOW-1@,@NOW+60@,'gone',0,NULL);
INSERT INTO "submission" VALUES(4,'old','a604cbc3bc5c0ca4','accepted','4',@NOW-1@,@NOW+60@,'gone',0,NULL);
INSERT INTO "submission" VALUES(5,'old','d26195220318c6d8','accepted','5',@NOW+0@,@NOW+61@,'gone',0,NULL);
INSERT INTO "submission" VALUES(6,'old','a5720714e3ec25eb','accepted','6',@NOW+0@,@NOW+61@,'gone',0,NULL);
INSERT INTO "submission" VALUES(7,'old','40cfbd41d04aea33','accepted','7',@NOW+0@,@NOW+61@,'gone',0,NULL);
INSERT INTO "submission" VALUES(8,'old','c709282ff548a6ce','accepted','8',@NOW+0@,@NOW+61@,'gone',0,NULL);
CREATE TABLE survey (
  site TEXT PRIMARY KEY,
  -- When a sample was last attempted, and when the pools were last learned.
  sampled INTEGER,
  surveyed INTEGER,
  others_hidden INTEGER NOT NULL DEFAULT 0
) WITHOUT ROWID;
INSERT INTO "survey" VALUES('old',@NOW-1@,@NOW-1@,0);
CREATE INDEX job_unsettled ON job (site) WHERE settled = 0;
CREATE INDEX job_of_submission ON job (submission) WHERE submission IS NOT NULL;
CREATE INDEX job_by_scheduler_id ON job (job_id) WHERE job_id IS NOT NULL;
CREATE INDEX job_own_by_class ON job (class, site, submitted) WHERE class IS NOT NULL AND source != 'others';
CREATE INDEX job_by_bundle ON job (bundle, ended) WHERE bundle IS NOT NULL;
CREATE INDEX job_never_run ON job (submitted) WHERE attempts = 0;
CREATE UNIQUE INDEX job_by_key ON job (site, key, key_part) WHERE key_part IS NOT NULL;
CREATE INDEX attempt_again ON attempt (job) WHERE number > 1;
CREATE INDEX attempt_by_end ON attempt (ended, started, elapsed_s, cores, gpus, hourly_charge, cpu_ms, queue);
CREATE INDEX attempt_long ON attempt (ended, started) WHERE ended - started > 86400;
CREATE INDEX change_of_job ON job_change (job);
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
CREATE INDEX event_time ON event (time);
CREATE INDEX event_unshown ON event (id) WHERE shown = 0;
CREATE INDEX event_unmailed ON event (id) WHERE mailed = 0;
CREATE INDEX event_unpiped ON event (id) WHERE piped = 0;
CREATE INDEX submission_by_batch_id ON submission (batch_id, site);
CREATE INDEX attempt_of_submission ON attempt (submission, task_index) WHERE submission IS NOT NULL;
CREATE INDEX job_in_pool ON job (site, pool) WHERE pool IS NOT NULL AND settled = 0;
CREATE VIEW queue_samples AS SELECT * FROM queue_sample;
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('job',18);
INSERT INTO "sqlite_sequence" VALUES('event',1);
COMMIT;
PRAGMA application_id = 1920027719;
PRAGMA user_version = 1;
