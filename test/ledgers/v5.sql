PRAGMA foreign_keys=OFF;
BEGIN TRANSACTION;
CREATE TABLE site (
  name TEXT PRIMARY KEY,
  scheduler TEXT NOT NULL,
  listing_claimed_ms INTEGER,
  listed INTEGER,
  failing_since INTEGER,
  last_error TEXT,
  submit_slot_ms INTEGER
, passed INTEGER);
INSERT INTO site VALUES('old','local',NULL,1798741364,NULL,NULL,NULL,1798741359);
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
, name TEXT, directory TEXT, output TEXT, error TEXT, measured_in TEXT);
INSERT INTO submission VALUES(1,'old','5e2519044257c8e9','accepted','1',1798741359,1798741420,'gone',0,NULL,'sleep','/','/dev/null',NULL,NULL);
INSERT INTO submission VALUES(2,'old','147b83b62b04b146','accepted','2',1798741359,1798741420,'gone',0,NULL,'naïve ''name''','/','/dev/null',NULL,NULL);
INSERT INTO submission VALUES(3,'old','f2f20d0765f89d89','accepted','3',1798741359,1798741420,'gone',0,NULL,'sleep-pack','/','log',NULL,NULL);
INSERT INTO submission VALUES(4,'old','c2b43a5b4512951b','accepted','4',1798741360,1798741421,'gone',0,NULL,'false','/','/dev/null',NULL,NULL);
INSERT INTO submission VALUES(5,'old','8a9fe76785cfdd41','accepted','5',1798741361,1798741422,'gone',0,NULL,'naïve ''name''','/','/dev/null',NULL,NULL);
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
, profile TEXT, script INTEGER, environment TEXT, gate TEXT, priority INTEGER NOT NULL DEFAULT 0, line INTEGER NOT NULL DEFAULT 0, expected_start INTEGER, wants_hold INTEGER, sent_directives TEXT, pack INTEGER, continues_left INTEGER NOT NULL DEFAULT 0, warning_s INTEGER);
INSERT INTO job VALUES(1,3,'old','rq','completed',1,'small',NULL,'me','align','sleep',NULL,1798741359,1798741359,1798741359,1798741360,1,0,NULL,'1_0',1,0,'small',NULL,'first',0,10485760,1,0,0,NULL,NULL,1,125829120,0,1,300,NULL,'class',NULL,NULL,'flag',1,0,1,132120576,300,NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,0,1,0,132120576,300,1.0,NULL,NULL,'01a602424b163cdf','{"arguments":["sleep","1"],"class":"align","directory":"/","flags":{"time":300},"input":10485760,"key_part":0,"ordinal":0,"output":"/dev/null","script_is_sent":true,"umask":18,"user":"me"}',NULL,NULL,NULL,NULL,0,0,NULL,NULL,'',NULL,0,NULL);
INSERT INTO job VALUES(2,3,'old','rq','completed',1,'small',NULL,'me','align','sleep',NULL,1798741359,1798741359,1798741359,1798741360,1,0,NULL,'1_1',1,1,'small',NULL,'first',1,10485760,1,0,0,NULL,NULL,1,125829120,0,1,300,NULL,'class',NULL,NULL,'flag',1,0,1,132120576,300,NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,0,1,0,132120576,300,1.0,NULL,NULL,'01a602424b163cdf','{"arguments":["sleep","1"],"class":"align","directory":"/","flags":{"time":300},"input":10485760,"key_part":1,"ordinal":1,"output":"/dev/null","script_is_sent":true,"umask":18,"user":"me"}',NULL,NULL,NULL,NULL,0,0,NULL,NULL,'',NULL,0,NULL);
INSERT INTO job VALUES(3,10,'old','rq','completed',1,'small',NULL,'me',NULL,'naïve ''name''',NULL,1798741359,1798741361,1798741362,1798741364,2,0,NULL,'5',5,NULL,'small',NULL,NULL,NULL,NULL,NULL,0,0,NULL,NULL,1,NULL,0,1,1,NULL,NULL,NULL,NULL,'retry',1,0,1,NULL,60,NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,0,1,0,NULL,60,1.0,NULL,NULL,'750ebd4175ee12b9','{"arguments":["sleep","2"],"defer":true,"directory":"/","flags":{"time":1},"least_time":60,"output":"/dev/null","retries":1,"script_is_sent":true,"umask":18,"user":"me"}',NULL,NULL,'environments/75321f87a1ff233b.6e9a5deab505907d',NULL,0,0,NULL,NULL,'',NULL,0,NULL);
INSERT INTO job VALUES(4,5,'old','rq','failed',1,'small',NULL,'me',NULL,'false',NULL,1798741359,1798741360,1798741362,1798741362,1,1,NULL,'4',4,NULL,'small',NULL,NULL,NULL,NULL,NULL,0,0,NULL,NULL,1,NULL,0,1,300,NULL,NULL,NULL,NULL,'flag',1,0,1,NULL,300,NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,0,1,0,NULL,300,1.0,NULL,NULL,'f7c96bab08bcd87f','{"arguments":["false"],"defer":true,"directory":"/","flags":{"time":300},"output":"/dev/null","script_is_sent":true,"umask":18,"user":"me"}',NULL,NULL,'environments/75321f87a1ff233b.6e9a5deab505907d','f7c96bab08bcd87f.0',0,0,NULL,NULL,'',NULL,0,NULL);
INSERT INTO job VALUES(5,3,'old','rq','completed',1,'large',NULL,'me',NULL,'sleep',NULL,1798741359,NULL,1798741361,1798741362,1,0,NULL,NULL,NULL,1,'large',NULL,NULL,NULL,NULL,NULL,0,0,NULL,NULL,1,NULL,0,1,300,NULL,NULL,NULL,NULL,'flag',1,0,1,NULL,300,NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,0,1,0,NULL,300,0.0,NULL,NULL,'345dd1000dbb5857','{"arguments":["sleep","1"],"defer":true,"directory":"/","flags":{"time":300},"measure":true,"ordinal":0,"output":"/dev/null","pack":600,"script_is_sent":true,"umask":18,"user":"me"}',NULL,NULL,'environments/75321f87a1ff233b.6e9a5deab505907d',NULL,0,0,NULL,NULL,NULL,7,0,NULL);
INSERT INTO job VALUES(6,3,'old','rq','completed',1,'large',NULL,'me',NULL,'sleep',NULL,1798741359,NULL,1798741361,1798741362,1,0,NULL,NULL,NULL,2,'large',NULL,NULL,NULL,NULL,NULL,0,0,NULL,NULL,1,NULL,0,1,300,NULL,NULL,NULL,NULL,'flag',1,0,1,NULL,300,NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,0,1,0,NULL,300,0.0,NULL,NULL,'345dd1000dbb5857','{"arguments":["sleep","1"],"defer":true,"directory":"/","flags":{"time":300},"measure":true,"ordinal":1,"output":"/dev/null","pack":600,"script_is_sent":true,"umask":18,"user":"me"}',NULL,NULL,'environments/75321f87a1ff233b.6e9a5deab505907d',NULL,0,0,NULL,NULL,NULL,7,0,NULL);
INSERT INTO job VALUES(7,4,'old','rq','completed',1,'large',NULL,'me',NULL,'sleep-pack','(pack)',1798741359,1798741359,1798741361,1798741362,1,0,NULL,'3',3,NULL,'large',NULL,NULL,NULL,NULL,NULL,0,0,NULL,NULL,2,NULL,0,1,330,'flag',NULL,NULL,NULL,'flag',2,0,1,NULL,330,NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,0,2,0,NULL,330,4.0,NULL,NULL,'345dd1000dbb5857','{"arguments":["rq-agent"],"directory":"/","flags":{"cores":2,"time":330},"is_pack":true,"measure":true,"output":"log","pack":600,"script_is_sent":true,"umask":18,"user":"me","without_margin":true}',NULL,NULL,'environments/75321f87a1ff233b.6e9a5deab505907d',NULL,0,0,NULL,NULL,'',NULL,0,NULL);
INSERT INTO job VALUES(8,0,'old','rq','deferred',0,'large',NULL,'me','align-later','true',NULL,1798741364,NULL,NULL,NULL,0,NULL,'rq:limit_full jobs of class align-later (Mon-Sun) (0)',NULL,NULL,NULL,'large',NULL,NULL,NULL,2147483648,2,0,0,NULL,NULL,1,3221225472,0,1,300,NULL,'class',NULL,NULL,'flag',1,0,1,3382706176,300,NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,0,1,0,3382706176,300,2.0,NULL,NULL,'2a023c643f04afae','{"arguments":["true"],"class":"align-later","defer":true,"directory":"/","flags":{"time":300},"input":2147483648,"output":"/dev/null","script_is_sent":true,"umask":18,"user":"me"}',NULL,NULL,'environments/75321f87a1ff233b.6e9a5deab505907d',NULL,0,5203093126785169299,NULL,NULL,NULL,NULL,0,NULL);
INSERT INTO job VALUES(9,1,'old','rq','cancelled',1,'small',NULL,'me','align-later','wrap',NULL,1798741364,NULL,NULL,1798741364,0,NULL,NULL,NULL,NULL,NULL,'small',NULL,NULL,NULL,1048576,2,0,1,NULL,NULL,1,106954752,0,1,300,NULL,'class',NULL,NULL,'script',1,0,1,113246208,300,NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,0,1,0,113246208,300,1.0,NULL,NULL,'286ab6ebb6053e7a','{"arguments":["/bin/sh","-c","--","true"],"class":"align-later","defer":true,"directory":"/","input":1048576,"output":"slurm-2000000009.out","prologue":"export SLURM_JOB_ID=$((RQ_ID + 2000000000)) SLURM_JOB_NAME=wrap SLURM_SUBMIT_DIR=/ SLURM_JOB_NUM_NODES=$RQ_NODES SLURM_CPUS_ON_NODE=$RQ_CORES ${RQ_MEM_MB:+SLURM_MEM_PER_NODE=$RQ_MEM_MB} SLURM_NTASKS=$((RQ_NODES * 1)) SLURM_CPUS_PER_TASK=$((RQ_CORES * RQ_NODES / (RQ_NODES * 1)))","script":{"time":300},"umask":18,"user":"me"}',NULL,NULL,'environments/75321f87a1ff233b.5cca560b4b3cd1a8',NULL,0,0,NULL,NULL,NULL,NULL,0,NULL);
INSERT INTO job VALUES(10,0,'old','others','timeout',1,'gpu','lab','other','train','train',NULL,1770019200,NULL,1770022800,1770026400,1,NULL,NULL,'8',NULL,NULL,'gpu',NULL,NULL,NULL,NULL,NULL,0,0,NULL,NULL,2,NULL,1,1,3600,NULL,NULL,NULL,NULL,NULL,2,1,1,NULL,3600,NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,0,2,1,NULL,3600,2.0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,0,NULL,NULL,NULL,NULL,0,NULL);
INSERT INTO job VALUES(11,0,'old','imported','completed',1,'large','lab','me','sort','sort_001',NULL,1769889600,NULL,1769900400,1769911200,2,0,NULL,'7',NULL,NULL,'large',NULL,NULL,NULL,NULL,NULL,0,0,NULL,NULL,4,8589934592,NULL,1,28800,NULL,NULL,NULL,NULL,NULL,4,0,1,8589934592,28800,NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,0,4,0,8589934592,28800,8.0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,0,NULL,NULL,NULL,NULL,0,NULL);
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
  task_index INTEGER, node_peak_mem_bytes INTEGER, gpu_ms INTEGER, peak_gpu_mem_bytes INTEGER, billing INTEGER, start_number INTEGER, traced INTEGER NOT NULL DEFAULT 0, node TEXT, output TEXT, error TEXT, measured_node TEXT, continued INTEGER NOT NULL DEFAULT 0,
  PRIMARY KEY (job, number)
) WITHOUT ROWID;
INSERT INTO attempt VALUES(1,1,1798741359,1798741360,1798741360,1,1,0,1.0,4,'small','completed',0,0,1,132120576,300,3264512,1,0,NULL,NULL,NULL,NULL,NULL,0,'vm','/dev/null',NULL,NULL,0);
INSERT INTO attempt VALUES(2,1,1798741359,1798741360,1798741360,1,1,0,1.0,3,'small','completed',0,0,1,132120576,300,3141632,1,1,NULL,NULL,NULL,NULL,NULL,0,'vm','/dev/null',NULL,NULL,0);
INSERT INTO attempt VALUES(3,1,1798741360,1798741361,1798741361,1,1,0,1.0,3,'small','timeout',0,143,1,NULL,1,3145728,2,NULL,NULL,NULL,NULL,NULL,NULL,0,'vm','/dev/null',NULL,NULL,0);
INSERT INTO attempt VALUES(3,2,1798741362,1798741364,1798741364,2,1,0,1.0,3,'small','completed',0,0,1,NULL,60,3272704,5,NULL,NULL,NULL,NULL,NULL,NULL,0,'vm','/dev/null',NULL,NULL,0);
INSERT INTO attempt VALUES(4,1,1798741362,1798741362,1798741362,0,1,0,1.0,3,'small','failed',0,1,1,NULL,300,3231744,4,NULL,NULL,NULL,NULL,NULL,NULL,0,'vm','/dev/null',NULL,NULL,0);
INSERT INTO attempt VALUES(5,1,1798741361,1798741362,1798741362,1,1,0,2.0,2,'large','completed',0,0,1,NULL,300,1851392,NULL,1,NULL,NULL,NULL,NULL,NULL,0,'vm','/dev/null',NULL,'vm',0);
INSERT INTO attempt VALUES(6,1,1798741361,1798741362,1798741362,1,1,0,2.0,2,'large','completed',0,0,1,NULL,300,1826816,NULL,2,NULL,NULL,NULL,NULL,NULL,0,'vm','/dev/null',NULL,'vm',0);
INSERT INTO attempt VALUES(7,0,1798741361,1798741362,1798741362,2,-1,0,-2.0,NULL,'large','completed',0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,0);
INSERT INTO attempt VALUES(7,1,1798741361,1798741362,1798741362,1,2,0,4.0,NULL,'large','completed',0,0,1,NULL,330,5095424,3,NULL,NULL,NULL,NULL,NULL,NULL,0,'vm','log',NULL,NULL,0);
INSERT INTO attempt VALUES(10,1,1770022800,1770026400,1770026400,3600,2,1,2.0,NULL,'gpu','timeout',0,NULL,1,NULL,3600,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,0);
INSERT INTO attempt VALUES(11,1,1769893200,1769896800,1769896800,3600,4,0,8.0,NULL,'large','pending',0,NULL,1,8589934592,28800,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,0);
INSERT INTO attempt VALUES(11,2,1769900400,1769911200,1769911200,10800,4,0,8.0,21600000,'large','completed',0,0,1,8589934592,28800,2147483648,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,0);
CREATE TABLE revision (
  id INTEGER PRIMARY KEY,
  site TEXT NOT NULL,
  class TEXT NOT NULL,
  number INTEGER NOT NULL,
  created INTEGER NOT NULL,
  definition TEXT NOT NULL,
  UNIQUE (site, class, number)
);
INSERT INTO revision VALUES(1,'old','align',1,1798741359,replace('defaults: \nmargin: mem 5% + 0B by 1M, time 0% + 0s by 1s\nclass align*: mem = 100M + 2 * input, env.HEAP = {mem_mb}\nwhen input >= 1G: mem = 3G','\n',char(10)));
INSERT INTO revision VALUES(2,'old','align-later',1,1798741364,replace('defaults: \nmargin: mem 5% + 0B by 1M, time 0% + 0s by 1s\nclass align*: mem = 100M + 2 * input, env.HEAP = {mem_mb}\nwhen input >= 1G: mem = 3G','\n',char(10)));
CREATE TABLE job_change (
  job INTEGER NOT NULL,
  time INTEGER NOT NULL,
  what TEXT NOT NULL
);
INSERT INTO job_change VALUES(3,1798741361,'retry after timeout: time 1s -> 1m');
INSERT INTO job_change VALUES(9,1798741364,'cancellation asked for');
CREATE TABLE lease (
  site TEXT NOT NULL,
  name TEXT NOT NULL,
  owner TEXT NOT NULL,
  taken INTEGER NOT NULL,
  expires INTEGER NOT NULL,
  PRIMARY KEY (site, name)
) WITHOUT ROWID;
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
INSERT INTO event VALUES(1,'old',1798741361,'job_retried','3','job 3 (naïve ''name'') is retried after timeout: time 1s -> 1m',NULL,1,1,1);
INSERT INTO event VALUES(2,'old',1798741362,'job_failed','4','job 4 (false) ended: failed, exit status 1',NULL,1,0,0);
CREATE TABLE notice (
  site TEXT NOT NULL,
  name TEXT NOT NULL,
  since INTEGER NOT NULL,
  expires INTEGER NOT NULL,
  text TEXT,
  PRIMARY KEY (site, name)
) WITHOUT ROWID;
CREATE TABLE heartbeat (
  owner TEXT PRIMARY KEY,
  site TEXT NOT NULL,
  name TEXT NOT NULL,
  beat INTEGER NOT NULL,
  expires INTEGER NOT NULL
) WITHOUT ROWID;
CREATE TABLE adoption (
  site TEXT PRIMARY KEY,
  read_until INTEGER NOT NULL
) WITHOUT ROWID;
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
INSERT INTO pool VALUES('old','workers',1798741364,NULL,0,0,NULL,'no demand command',NULL,0,0,0,NULL,NULL,0);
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
, idle_since INTEGER, idle_cpu_ms INTEGER);
CREATE TABLE survey (
  site TEXT PRIMARY KEY,
  -- When a sample was last attempted, and when the pools were last learned.
  sampled INTEGER,
  surveyed INTEGER,
  others_hidden INTEGER NOT NULL DEFAULT 0
) WITHOUT ROWID;
INSERT INTO survey VALUES('old',1798741364,1798741364,0);
CREATE TABLE node_pool (
  site TEXT NOT NULL,
  pool INTEGER NOT NULL,
  partition TEXT,
  cores INTEGER
);
INSERT INTO node_pool VALUES('old',1,NULL,2);
INSERT INTO node_pool VALUES('old',1,'local',2);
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
INSERT INTO queue_sample VALUES('old',1798741364,'',300,2,0,0,0,0,0,1);
CREATE TABLE spending_period (
  id INTEGER PRIMARY KEY,
  site TEXT NOT NULL,
  period TEXT NOT NULL,
  since INTEGER NOT NULL,
  UNIQUE (site, period)
);
INSERT INTO spending_period VALUES(1,'old','month',1796083200);
CREATE TABLE spending (
  period INTEGER NOT NULL,
  queue TEXT NOT NULL,
  class TEXT NOT NULL,
  account TEXT NOT NULL,
  user TEXT NOT NULL,
  core_s REAL NOT NULL,
  gpu_s REAL NOT NULL,
  charge_s REAL NOT NULL,
  PRIMARY KEY (period, queue, class, account, user)
) WITHOUT ROWID;
INSERT INTO spending VALUES(1,'large','','','me',2.0,0.0,4.0);
INSERT INTO spending VALUES(1,'small','','','me',3.0,0.0,3.0);
INSERT INTO spending VALUES(1,'small','align','','me',2.0,0.0,2.0);
CREATE TABLE gate_parent (
  gate TEXT NOT NULL,
  parent INTEGER NOT NULL,
  needs_success INTEGER NOT NULL,
  PRIMARY KEY (gate, parent)
) WITHOUT ROWID;
INSERT INTO gate_parent VALUES('f7c96bab08bcd87f.0',1,1);
CREATE TABLE due_gate (gate TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE bundle_folder (name TEXT NOT NULL, job INTEGER NOT NULL, PRIMARY KEY (name, job)) WITHOUT ROWID;
CREATE TABLE script (id INTEGER PRIMARY KEY AUTOINCREMENT, fingerprint INTEGER NOT NULL, text TEXT NOT NULL);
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
CREATE TABLE last_sent (token TEXT);
INSERT INTO last_sent VALUES('8a9fe76785cfdd41');
CREATE TABLE missed_sending (
  job INTEGER NOT NULL,
  submission INTEGER NOT NULL,
  task_index INTEGER,
  PRIMARY KEY (job, submission)
) WITHOUT ROWID;
CREATE TABLE copied_job (origin TEXT PRIMARY KEY, job INTEGER NOT NULL, version INTEGER NOT NULL) WITHOUT ROWID;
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
INSERT INTO workflow VALUES(1,'old','local','profile.toml','sbatch','{"class":"align-later","input":1048576,"user":"me"}',1,'gone',1798741964,1798741364,1);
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
INSERT INTO intercepted_job VALUES(9,1,2000000009,NULL,NULL,NULL,'/',NULL,NULL,1798741364);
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
INSERT INTO pack VALUES(7,'old',8590082457175189985,'345dd1000dbb5857','gone',2,1,0,NULL,0,2,263,0,'vm',1798741362,2,2,1798741361,'large',2.0,1798741362,NULL);
CREATE TABLE usage_block (day INTEGER PRIMARY KEY, labels BLOB NOT NULL, attempts BLOB NOT NULL);
DELETE FROM sqlite_sequence;
INSERT INTO sqlite_sequence VALUES('job',11);
INSERT INTO sqlite_sequence VALUES('event',2);
INSERT INTO sqlite_sequence VALUES('workflow',1);
CREATE INDEX job_of_submission ON job (submission) WHERE submission IS NOT NULL;
CREATE INDEX job_by_scheduler_id ON job (job_id) WHERE job_id IS NOT NULL;
CREATE INDEX job_own_by_class ON job (class, site, submitted) WHERE class IS NOT NULL AND source != 'others';
CREATE INDEX job_never_run ON job (submitted) WHERE attempts = 0;
CREATE INDEX attempt_by_end ON attempt (ended, started, elapsed_s, cores, gpus, hourly_charge, cpu_ms, queue);
CREATE INDEX attempt_long ON attempt (ended, started) WHERE ended - started > 86400;
CREATE INDEX change_of_job ON job_change (job);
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
CREATE INDEX gate_by_parent ON gate_parent (parent);
CREATE TRIGGER parent_changes AFTER UPDATE OF state ON job
WHEN old.state != new.state AND coalesce(old.ended, new.ended) IS NOT NULL BEGIN
  INSERT OR IGNORE INTO due_gate SELECT gate FROM gate_parent WHERE parent = new.id;
END;
CREATE INDEX job_in_line
ON job (site, line, priority DESC, id, total_cores, total_gpus, total_mem_bytes, expected_time_s, hourly_charge)
WHERE state = 'deferred';
CREATE INDEX job_at_gate ON job (gate, state) WHERE gate IS NOT NULL;
CREATE INDEX job_by_script ON job (script, ended) WHERE script IS NOT NULL;
CREATE INDEX job_by_environment ON job (environment, ended)
WHERE environment IS NOT NULL AND (ended IS NULL OR reason GLOB 'rq:parent_lost*');
CREATE UNIQUE INDEX job_by_key ON job (site, key, key_part) WHERE key IS NOT NULL;
CREATE INDEX script_by_fingerprint ON script (fingerprint);
CREATE INDEX origin_of_job ON copied_job (job);
CREATE INDEX daily_total_by_end ON daily_total (ended);
CREATE VIEW daily_totals AS
SELECT day, site, source, user, account, class, queue, pool, state, jobs, core_s / 3600 AS core_hours,
       gpu_s / 3600 AS gpu_hours, cpu_ms / 3.6e6 AS cpu_hours, charge_s / 3600 AS charge
FROM daily_total;
CREATE INDEX attempt_restarted ON attempt (job) WHERE start_number IS NOT NULL;
CREATE INDEX job_deferred_by_class ON job (site, class, name, submitted) WHERE state = 'deferred' AND pool IS NULL;
CREATE INDEX job_ended_unrun ON job (site, ended) WHERE attempts = 0 AND ended NOT NULL;
CREATE VIEW attempts AS
SELECT job AS id, number AS attempt, task_index, queue, state, exit_code, started, ended,
       elapsed_s + CASE WHEN ended IS NULL THEN max(strftime('%s', 'now') - seen, 0) ELSE 0 END AS elapsed_s,
       cores AS total_cores, gpus AS total_gpus, mem_bytes AS total_mem_bytes, nodes, time_s, hourly_charge,
       cpu_ms / 1000.0 AS cpu_s, peak_mem_bytes, gpu_ms / 1000.0 AS gpu_s, peak_gpu_mem_bytes,
       node, output, coalesce(error, output) AS error
FROM attempt;
CREATE INDEX workflow_unsettled ON workflow (site) WHERE NOT settled;
CREATE INDEX intercepted_by_workflow ON intercepted_job (workflow, ended, parked);
CREATE INDEX intercepted_by_shown_id ON intercepted_job (shown_id);
CREATE INDEX intercepted_by_end ON intercepted_job (ended);
CREATE INDEX intercepted_untold ON intercepted_job (ended) WHERE failure_file NOT NULL;
CREATE TRIGGER intercepted_ends AFTER UPDATE OF ended ON job WHEN old.ended IS NOT new.ended BEGIN
  UPDATE intercepted_job SET ended = new.ended WHERE job = new.id;
END;
CREATE INDEX job_unsettled ON job (site, state = 'deferred', pack) WHERE settled = 0;
CREATE INDEX job_to_recall ON job (pack) WHERE pack NOT NULL AND settled = 0 AND (cancel_requested OR wants_hold);
CREATE INDEX pack_open ON pack (site) WHERE closed IS NULL;
CREATE INDEX pack_by_line ON pack (line);
CREATE INDEX attempt_again ON attempt (job) WHERE number != 1;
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
COMMIT;
PRAGMA application_id = 1920027719; PRAGMA user_version = 5;
