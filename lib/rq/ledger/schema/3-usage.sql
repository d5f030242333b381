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

DROP VIEW attempts;
CREATE VIEW attempts AS
SELECT job AS id, number AS attempt, task_index, queue, state, exit_code, started, ended,
       elapsed_s + CASE WHEN ended IS NULL THEN max(strftime('%s', 'now') - seen, 0) ELSE 0 END AS elapsed_s,
       cores AS total_cores, gpus AS total_gpus, mem_bytes AS total_mem_bytes, nodes, time_s, hourly_charge,
       cpu_ms / 1000.0 AS cpu_s, peak_mem_bytes, gpu_ms / 1000.0 AS gpu_s, peak_gpu_mem_bytes
FROM attempt;
