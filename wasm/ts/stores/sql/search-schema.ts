// The search index, as in host/stores. The first search creates it, and any number of processes may do so at once.

/**
 * No trigger touches the FTS5 table, so a client that lacks FTS5 can still delete and replace. A trigger only empties
 * the rows of a log. They keep their `terms`, without which FTS5 cannot forget them, until the next purge.
 */
export const SQLITE_SEARCH_SCHEMA = `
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
  BEGIN DELETE FROM turnlog_search_logs WHERE log = old.id; END;`;

/** The trigger runs with its owner's rights, so a role that has none on the index can still replace. */
export const POSTGRES_SEARCH_SCHEMA = `
DO $$ BEGIN
PERFORM pg_advisory_xact_lock(hashtext('turnlog_schema'));
PERFORM set_config('lock_timeout', '2s', true), set_config('search_path', relnamespace::regnamespace::text, true)
  FROM pg_class WHERE oid = 'turnlog_logs'::regclass;
CREATE TABLE IF NOT EXISTS turnlog_search_logs (
  log BIGINT PRIMARY KEY REFERENCES turnlog_logs ON DELETE CASCADE,
  log_id TEXT NOT NULL, head BIGINT NOT NULL, outline TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS turnlog_search_rows (
  log BIGINT NOT NULL REFERENCES turnlog_search_logs ON DELETE CASCADE, terms TSVECTOR NOT NULL, words TEXT NOT NULL);
CREATE INDEX IF NOT EXISTS turnlog_search_rows_by_log ON turnlog_search_rows (log);
CREATE INDEX IF NOT EXISTS turnlog_search_terms ON turnlog_search_rows USING gin (terms);
CREATE OR REPLACE FUNCTION turnlog_search_forget() RETURNS trigger
  LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $forget$ BEGIN
  EXECUTE format('DELETE FROM %I.turnlog_search_logs WHERE log = $1', TG_TABLE_SCHEMA) USING OLD.id;
  RETURN NULL;
  EXCEPTION WHEN undefined_table THEN RETURN NULL;
  END $forget$;
REVOKE ALL ON FUNCTION turnlog_search_forget() FROM PUBLIC;
BEGIN
  CREATE TRIGGER turnlog_search_replaced AFTER UPDATE OF log_id ON turnlog_logs
    FOR EACH ROW EXECUTE FUNCTION turnlog_search_forget();
EXCEPTION WHEN duplicate_object THEN NULL;
END;
END $$`;
