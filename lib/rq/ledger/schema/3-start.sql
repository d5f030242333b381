-- The scheduler's estimate for a job that waits.
ALTER TABLE job ADD COLUMN expected_start INTEGER;
