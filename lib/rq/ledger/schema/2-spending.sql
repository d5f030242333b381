-- Running totals for budgets: what the user's ended attempts have used from `since` on.
CREATE TABLE spending_period (
  id INTEGER PRIMARY KEY,
  site TEXT NOT NULL,
  period TEXT NOT NULL,
  since INTEGER NOT NULL,
  UNIQUE (site, period)
);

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
