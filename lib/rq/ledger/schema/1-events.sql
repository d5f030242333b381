CREATE TABLE event (
  id INTEGER PRIMARY KEY,
  site TEXT NOT NULL,
  time INTEGER NOT NULL,
  kind TEXT NOT NULL,
  subject TEXT NOT NULL,
  message TEXT NOT NULL,
  shown INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX event_unshown ON event (site) WHERE shown = 0;
