//! The search index on FTS5, in the same tables as the npm package's.
//!
//! No trigger in `search.sql` touches the FTS5 table, so a client that lacks FTS5 can still delete and replace. A trigger
//! only empties the rows of a log. They keep their `terms`, without which FTS5 cannot forget them, until the next purge.

use rusqlite::{Connection, OptionalExtension, Result, Row, Transaction, TransactionBehavior, params};
use serde_json::json;
use turnlog_core::Address;
use turnlog_core::protocol::{IndexPart, IndexedLog, LogPosition};

use super::SqliteStore;
use super::statements::Change;
use crate::BoxError;
use crate::contract::SearchIndex;
use crate::request::text_of;
use crate::sql::{column, columns, integer, tenant as part};

const EXPECTED: &str = "
    SELECT id FROM turnlog_logs AS logs LEFT JOIN turnlog_search_logs AS own ON own.log = id
    WHERE tenant = ? AND workspace = ? AND thread = ? AND logs.log_id = ?
    AND coalesce(own.log_id, logs.log_id) = logs.log_id AND coalesce(own.head, 0) = ?";
const ADD_ROW: &str = "INSERT INTO turnlog_search_rows (log, terms, words) VALUES (?, ?, ?)";
const ADD_TERMS: &str =
    "INSERT INTO turnlog_search_terms (rowid, terms) SELECT id, terms FROM turnlog_search_rows WHERE id >= ?";
const ADVANCE: &str = "
    INSERT INTO turnlog_search_logs VALUES (?, ?, ?, ?)
    ON CONFLICT (log) DO UPDATE SET head = excluded.head, outline = excluded.outline";
const LOGS: &str = "
    SELECT id, workspace, thread, logs.log_id, logs.head, time, own.head AS reach, outline
    FROM turnlog_logs AS logs LEFT JOIN turnlog_search_logs AS own ON own.log = id AND own.log_id = logs.log_id
    WHERE tenant = ? AND ? IN ('', workspace)";
const FIND: &str = "
    WITH asked AS MATERIALIZED (
      SELECT value ->> 0 AS id, EXISTS (
        SELECT 1 FROM turnlog_search_logs AS own CROSS JOIN turnlog_logs AS logs ON logs.id = own.log
        WHERE own.log = value ->> 0 AND own.log_id = value ->> 1 AND own.head >= value ->> 2 AND tenant = ?) AS holds
      FROM json_each(?))
    SELECT id AS log, NULL AS words FROM asked WHERE NOT holds
    UNION ALL
    SELECT log, words FROM turnlog_search_terms(?) AS found CROSS JOIN turnlog_search_rows ON id = found.rowid
    WHERE +log IN (SELECT id FROM asked WHERE holds)";
const RECORDS: &str = "
    SELECT (
      SELECT record FROM turnlog_logs AS logs CROSS JOIN turnlog_records ON log = logs.id AND seq = value ->> 2
      WHERE logs.id = value ->> 0 AND log_id = value ->> 1 AND tenant = ?) AS record
    FROM json_each(?) ORDER BY key";
const FORGET: &str = "DELETE FROM turnlog_search_logs WHERE log IN (SELECT id FROM turnlog_logs WHERE tenant = ? AND ? IN ('', workspace))";
const ANY_EMPTIED: &str = "SELECT 1 FROM turnlog_search_rows WHERE log IS NULL LIMIT 1";
const DROP_TERMS: &str = "
    INSERT INTO turnlog_search_terms (turnlog_search_terms, rowid, terms)
    SELECT 'delete', id, terms FROM turnlog_search_rows WHERE log IS NULL";
const DROP_ROWS: &str = "DELETE FROM turnlog_search_rows WHERE log IS NULL";
/// FTS5 keeps deleted terms until their segments are merged.
const MERGE: &str = "INSERT INTO turnlog_search_terms (turnlog_search_terms) VALUES ('optimize')";
const REBUILD: &str = "INSERT INTO turnlog_search_terms (turnlog_search_terms) VALUES ('rebuild')";

pub enum IndexChange {
    Create,
    Add(Address, IndexPart),
    Clear([String; 2]),
}

/// Runs inside the caller's write transaction. False if a part lost its race.
pub fn apply(connection: &Connection, change: &IndexChange) -> Result<bool> {
    match change {
        IndexChange::Create => connection.execute_batch(include_str!("search.sql"))?,
        IndexChange::Add(address, part) => return add(connection, address, part),
        IndexChange::Clear([tenant, workspace]) => {
            connection.execute(FORGET, [tenant, workspace])?;
            connection.execute_batch(&[DROP_ROWS, REBUILD].join(";"))?;
        }
    }
    Ok(true)
}

fn add(connection: &Connection, address: &Address, part: &IndexPart) -> Result<bool> {
    let [tenant, workspace, thread] = columns(address);
    let expected = params![tenant, workspace, thread, part.log_id, integer(part.after)];
    let log: Option<i64> = connection.prepare_cached(EXPECTED)?.query_row(expected, |row| row.get(0)).optional()?;
    let Some(log) = log else { return Ok(false) };
    let (mut insert, mut first) = (connection.prepare_cached(ADD_ROW)?, i64::MAX);
    for (terms, words) in &part.rows {
        first = first.min(insert.insert(params![log, terms, words])?);
    }
    // FTS5 may write a segment for each statement, so the terms go in with one.
    connection.prepare_cached(ADD_TERMS)?.execute([first])?;
    connection.prepare_cached(ADVANCE)?.execute(params![log, part.log_id, integer(part.head), part.outline])?;
    Ok(true)
}

/// Has FTS5 forget the terms of deleted and replaced logs.
pub fn sweep(connection: &Connection) -> Result<()> {
    if has_index(connection)? && connection.prepare(ANY_EMPTIED)?.exists([])? {
        let transaction = Transaction::new_unchecked(connection, TransactionBehavior::Immediate)?;
        transaction.execute_batch(&[DROP_TERMS, DROP_ROWS, MERGE].join(";"))?;
        transaction.commit()?;
    }
    Ok(())
}

fn has_index(connection: &Connection) -> Result<bool> {
    connection.table_exists(None, "turnlog_search_rows")
}

fn text(row: &Row, place: usize) -> Result<Option<String>> {
    Ok(row.get_ref(place)?.as_bytes().ok().map(text_of))
}

fn number(row: &Row, place: usize) -> Result<u64> {
    Ok(row.get::<_, Option<i64>>(place)?.unwrap_or(0).unsigned_abs())
}

impl SqliteStore {
    async fn ensure_index(&self) -> Result<(), BoxError> {
        if !self.query(|connection| Ok(has_index(connection)?)).await? {
            self.change(Change::Index(IndexChange::Create)).await?;
        }
        Ok(())
    }

    async fn select<T: Send + 'static, const N: usize>(
        &self,
        sql: &'static str,
        parameters: [String; N],
        read: fn(&Row) -> Result<T>,
    ) -> Result<Vec<T>, BoxError> {
        self.query(move |connection| {
            let mut select = connection.prepare_cached(sql)?;
            Ok(select.query_map(rusqlite::params_from_iter(parameters), read)?.collect::<Result<_>>()?)
        })
        .await
    }
}

impl SearchIndex for SqliteStore {
    async fn indexed_logs(
        &self,
        tenant: Option<String>,
        workspace: Option<String>,
    ) -> Result<Vec<IndexedLog>, BoxError> {
        self.ensure_index().await?;
        let read = |row: &Row| {
            let text = |place| Ok::<_, rusqlite::Error>(text(row, place)?.unwrap_or_default());
            let mut log = IndexedLog::default();
            (log.id, log.workspace, log.thread) =
                (number(row, 0)?, part(&text(1)?), part(&text(2)?).unwrap_or_default());
            (log.log_id, log.head, log.time) = (text(3)?, number(row, 4)?, number(row, 5)?);
            (log.indexed, log.outline) = (number(row, 6)?, text(7)?);
            Ok(log)
        };
        self.select(LOGS, [tenant.as_deref(), workspace.as_deref()].map(column), read).await
    }

    async fn add_to_index(&self, address: Address, part: IndexPart) -> Result<bool, BoxError> {
        self.change(Change::Index(IndexChange::Add(address, part))).await
    }

    async fn find_in_index(
        &self,
        tenant: Option<String>,
        terms: Vec<String>,
        logs: Vec<LogPosition>,
    ) -> Result<Vec<(u64, Option<String>)>, BoxError> {
        let parameters = [column(tenant.as_deref()), json!(logs).to_string(), terms.join(" OR ")];
        self.select(FIND, parameters, |row| Ok((number(row, 0)?, text(row, 1)?))).await
    }

    async fn read_records(
        &self,
        tenant: Option<String>,
        records: Vec<LogPosition>,
    ) -> Result<Vec<Option<String>>, BoxError> {
        self.select(RECORDS, [column(tenant.as_deref()), json!(records).to_string()], |row| text(row, 0)).await
    }

    async fn clear_index(&self, tenant: Option<String>, workspace: Option<String>) -> Result<(), BoxError> {
        self.ensure_index().await?;
        let scope = [tenant.as_deref(), workspace.as_deref()].map(column);
        self.change(Change::Index(IndexChange::Clear(scope))).await.map(drop)
    }
}
