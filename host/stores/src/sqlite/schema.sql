CREATE TABLE IF NOT EXISTS turnlog_schema (version INTEGER PRIMARY KEY);
CREATE TABLE IF NOT EXISTS turnlog_logs (
  id INTEGER PRIMARY KEY, tenant TEXT NOT NULL, workspace TEXT NOT NULL, thread TEXT NOT NULL,
  log_id TEXT NOT NULL, head INTEGER NOT NULL, time INTEGER NOT NULL, card TEXT NOT NULL,
  UNIQUE (tenant, workspace, thread));
CREATE INDEX IF NOT EXISTS turnlog_logs_by_time ON turnlog_logs (tenant, time, id);
CREATE TABLE IF NOT EXISTS turnlog_records (
  log INTEGER NOT NULL, seq INTEGER NOT NULL, record TEXT NOT NULL, PRIMARY KEY (log, seq));
CREATE TABLE IF NOT EXISTS turnlog_values (
  log INTEGER NOT NULL, name TEXT NOT NULL, value TEXT NOT NULL, PRIMARY KEY (log, name));
INSERT OR IGNORE INTO turnlog_schema VALUES (1);
