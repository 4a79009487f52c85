//! The search index on GIN, in the same tables as the npm package's.
//!
//! The trigger in `search.sql` runs with its owner's rights, so a role that has none on the index can still replace.

use anyhow::Result;
use serde_json::json;
use tokio_postgres::Row;
use tokio_postgres::error::SqlState;
use turnlog_core::Address;
use turnlog_core::protocol::{IndexPart, IndexedLog, LogPosition};

use super::{PostgresStore, bigint, text};
use crate::BoxError;
use crate::contract::SearchIndex;
use crate::sql::{column, integer, tenant as part};

const LOGS: &str = "
    SELECT id, workspace, thread, logs.log_id, logs.head, time, own.head AS reach, outline
    FROM turnlog_logs AS logs LEFT JOIN turnlog_search_logs AS own ON own.log = id AND own.log_id = logs.log_id
    WHERE tenant = $1 AND ($2 = '' OR workspace = $2)";
/// It makes a new version of the log's row, so a replacement either sees these rows or refuses them.
const ADD: &str = "
    WITH held AS (
      UPDATE turnlog_logs SET head = head WHERE tenant = $1 AND workspace = $2 AND thread = $3 AND log_id = $4 RETURNING id),
    begun AS (
      INSERT INTO turnlog_search_logs SELECT id, $4, $6::bigint, $7 FROM held WHERE $5::bigint = 0
      ON CONFLICT DO NOTHING RETURNING log),
    advanced AS (
      UPDATE turnlog_search_logs SET head = $6::bigint, outline = $7
      WHERE log = (SELECT id FROM held) AND log_id = $4 AND head = $5::bigint RETURNING log),
    claimed AS (TABLE begun UNION ALL TABLE advanced),
    added AS (
      INSERT INTO turnlog_search_rows SELECT log, array_to_tsvector(string_to_array(part ->> 0, ' ')), part ->> 1
      FROM claimed, jsonb_array_elements($8::text::jsonb) AS part)
    TABLE claimed";
/// `IS TRUE` keeps the planner from a join, in which it would read a log's rows and not ask the index.
const FIND: &str = "
    WITH asked AS (
      SELECT (own ->> 0)::bigint AS id, (
        SELECT log_id = own ->> 1 AND head >= (own ->> 2)::bigint
          AND (SELECT tenant FROM turnlog_logs WHERE id = log) = $1
        FROM turnlog_search_logs WHERE log = (own ->> 0)::bigint) AS holds
      FROM jsonb_array_elements($2::text::jsonb) AS own)
    SELECT id AS log, NULL AS words FROM asked WHERE holds IS NOT TRUE
    UNION ALL
    SELECT log, words FROM turnlog_search_rows
    WHERE terms @@ (SELECT $3::text::tsquery) AND (log IN (SELECT id FROM asked WHERE holds)) IS TRUE";
const RECORDS: &str = "
    SELECT (
      SELECT record FROM turnlog_records WHERE seq = (own ->> 2)::bigint AND log = (
        SELECT id FROM turnlog_logs WHERE id = (own ->> 0)::bigint AND (log_id = own ->> 1 AND tenant = $1) IS TRUE)) AS record
    FROM jsonb_array_elements($2::text::jsonb) WITH ORDINALITY AS asked (own, place) ORDER BY place";
const CLEAR: &str = "DELETE FROM turnlog_search_logs WHERE log IN (SELECT id FROM turnlog_logs WHERE tenant = $1 AND ($2 = '' OR workspace = $2))";

fn number(row: &Row, place: usize) -> Result<u64> {
    Ok(row.try_get::<_, Option<i64>>(place)?.unwrap_or(0).unsigned_abs())
}

impl PostgresStore {
    /// Runs a statement on a scope, and first creates the index if it is missing.
    async fn query_index(&self, sql: &str, tenant: Option<String>, workspace: Option<String>) -> Result<Vec<Row>> {
        let scope = [tenant.as_deref(), workspace.as_deref()].map(column);
        let scope = scope.each_ref().map(text);
        match self.query(sql, &scope).await {
            Err(error)
                if error.downcast_ref().and_then(tokio_postgres::Error::code) == Some(&SqlState::UNDEFINED_TABLE) =>
            {
                let path = self.schema.as_ref().map(|schema| format!("SET LOCAL search_path TO {schema};"));
                self.pool.get().await?.batch_execute(&(path.unwrap_or_default() + include_str!("search.sql"))).await?;
                self.query(sql, &scope).await
            }
            outcome => outcome,
        }
    }
}

impl SearchIndex for PostgresStore {
    async fn indexed_logs(
        &self,
        tenant: Option<String>,
        workspace: Option<String>,
    ) -> Result<Vec<IndexedLog>, BoxError> {
        let read = |row: &Row| -> Result<IndexedLog> {
            let mut log = IndexedLog::default();
            (log.id, log.workspace) = (number(row, 0)?, part(row.try_get(1)?));
            (log.thread, log.log_id) = (part(row.try_get(2)?).unwrap_or_default(), row.try_get(3)?);
            (log.head, log.time, log.indexed) = (number(row, 4)?, number(row, 5)?, number(row, 6)?);
            log.outline = row.try_get::<_, Option<String>>(7)?.unwrap_or_default();
            Ok(log)
        };
        Ok(self.query_index(LOGS, tenant, workspace).await?.iter().map(read).collect::<Result<_>>()?)
    }

    async fn add_to_index(&self, address: Address, part: IndexPart) -> Result<bool, BoxError> {
        let (after, head, rows) = (integer(part.after), integer(part.head), json!(part.rows).to_string());
        let rest = [text(&part.log_id), bigint(&after), bigint(&head), text(&part.outline), text(&rows)];
        Ok(!self.query_log(ADD, &address, &rest).await?.is_empty())
    }

    async fn find_in_index(
        &self,
        tenant: Option<String>,
        terms: Vec<String>,
        logs: Vec<LogPosition>,
    ) -> Result<Vec<(u64, Option<String>)>, BoxError> {
        let parameters = [column(tenant.as_deref()), json!(logs).to_string(), terms.join(" | ")];
        let rows = self.query(FIND, &parameters.each_ref().map(text)).await?;
        Ok(rows.iter().map(|row| Ok((number(row, 0)?, row.try_get(1)?))).collect::<Result<_>>()?)
    }

    async fn read_records(
        &self,
        tenant: Option<String>,
        records: Vec<LogPosition>,
    ) -> Result<Vec<Option<String>>, BoxError> {
        let parameters = [column(tenant.as_deref()), json!(records).to_string()];
        let rows = self.query(RECORDS, &parameters.each_ref().map(text)).await?;
        Ok(rows.iter().map(|row| row.try_get(0)).collect::<Result<_, _>>()?)
    }

    async fn clear_index(&self, tenant: Option<String>, workspace: Option<String>) -> Result<(), BoxError> {
        Ok(self.query_index(CLEAR, tenant, workspace).await.map(drop)?)
    }
}
