-- The reading since which a pilot has had no load. Unlike quiet_since, demand does not reset it.
ALTER TABLE pilot ADD COLUMN idle_since INTEGER;
ALTER TABLE pilot ADD COLUMN idle_cpu_ms INTEGER;
