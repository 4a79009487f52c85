DO $$ BEGIN
PERFORM pg_advisory_xact_lock(hashtext('turnlog_schema'));
CREATE TABLE IF NOT EXISTS turnlog_schema (version BIGINT PRIMARY KEY);
CREATE TABLE IF NOT EXISTS turnlog_logs (
  id BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  tenant TEXT NOT NULL, workspace TEXT NOT NULL, thread TEXT NOT NULL,
  log_id TEXT NOT NULL, head BIGINT NOT NULL, time BIGINT NOT NULL, card TEXT NOT NULL,
  UNIQUE (tenant, workspace, thread));
CREATE INDEX IF NOT EXISTS turnlog_logs_by_time ON turnlog_logs (tenant, time, id);
CREATE TABLE IF NOT EXISTS turnlog_records (
  log BIGINT NOT NULL REFERENCES turnlog_logs ON DELETE CASCADE,
  seq BIGINT NOT NULL, record TEXT NOT NULL, PRIMARY KEY (log, seq));
CREATE TABLE IF NOT EXISTS turnlog_values (
  log BIGINT NOT NULL REFERENCES turnlog_logs ON DELETE CASCADE,
  name TEXT NOT NULL, value TEXT NOT NULL, PRIMARY KEY (log, name));
INSERT INTO turnlog_schema VALUES (1) ON CONFLICT DO NOTHING;
END $$
