-- A compact copy of what a summary needs of the attempts that ended on one busy day (UTC, counted from 1970).
-- A change to any of them deletes the row, and any row may be deleted at any time.
CREATE TABLE usage_block (day INTEGER PRIMARY KEY, labels BLOB NOT NULL, attempts BLOB NOT NULL);
