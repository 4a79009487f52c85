CREATE VIRTUAL TABLE IF NOT EXISTS turnlog_search_terms USING fts5 (
  terms, content = turnlog_search_rows, content_rowid = id, tokenize = ascii, detail = none, columnsize = 0);
CREATE TABLE IF NOT EXISTS turnlog_search_logs (
  log INTEGER PRIMARY KEY, log_id TEXT NOT NULL, head INTEGER NOT NULL, outline TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS turnlog_search_rows (
  id INTEGER PRIMARY KEY, log INTEGER, terms TEXT NOT NULL, words TEXT NOT NULL);
CREATE INDEX IF NOT EXISTS turnlog_search_rows_by_log ON turnlog_search_rows (log);
CREATE TRIGGER IF NOT EXISTS turnlog_search_forget AFTER DELETE ON turnlog_search_logs
  BEGIN UPDATE turnlog_search_rows SET log = NULL, words = '' WHERE log = old.log; END;
CREATE TRIGGER IF NOT EXISTS turnlog_search_deleted AFTER DELETE ON turnlog_logs
  BEGIN DELETE FROM turnlog_search_logs WHERE log = old.id; END;
CREATE TRIGGER IF NOT EXISTS turnlog_search_replaced AFTER UPDATE OF log_id ON turnlog_logs
  BEGIN DELETE FROM turnlog_search_logs WHERE log = old.id; END;
