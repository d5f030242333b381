-- In these tables the site '*' is for what belongs to whichever site is watched next.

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
CREATE INDEX event_time ON event (time);
CREATE INDEX event_unshown ON event (id) WHERE shown = 0;
CREATE INDEX event_unmailed ON event (id) WHERE mailed = 0;
CREATE INDEX event_unpiped ON event (id) WHERE piped = 0;

-- What is known already, so that it is said once.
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
