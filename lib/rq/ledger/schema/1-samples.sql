-- Everybody's queue in aggregate. Nothing here names a person or a job.

CREATE TABLE survey (
  site TEXT PRIMARY KEY,
  -- When a sample was last attempted, and when the pools were last learned.
  sampled INTEGER,
  surveyed INTEGER,
  others_hidden INTEGER NOT NULL DEFAULT 0
) WITHOUT ROWID;

-- Partitions with the same `pool` share nodes, which have `cores` in all.
CREATE TABLE node_pool (
  site TEXT NOT NULL,
  pool INTEGER NOT NULL,
  partition TEXT,
  cores INTEGER
);

-- `partition` is any one of the pool's, so that a sample outlives changes to the others.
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

CREATE VIEW queue_samples AS SELECT * FROM queue_sample;
