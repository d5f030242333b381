-- Set only where it is known to be less than peak_mem_bytes.
ALTER TABLE attempt ADD COLUMN node_peak_mem_bytes INTEGER;
ALTER TABLE attempt ADD COLUMN gpu_ms INTEGER;
ALTER TABLE attempt ADD COLUMN peak_gpu_mem_bytes INTEGER;
ALTER TABLE attempt ADD COLUMN billing INTEGER;
-- Which start of its submission this was by the scheduler's count, if not the first.
ALTER TABLE attempt ADD COLUMN start_number INTEGER;
CREATE INDEX attempt_restarted ON attempt (job) WHERE start_number IS NOT NULL;
-- It is known only from a workflow manager's file.
ALTER TABLE attempt ADD COLUMN traced INTEGER NOT NULL DEFAULT 0;
