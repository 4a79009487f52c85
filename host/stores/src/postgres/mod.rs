//! Postgres behind a pool. Each effect is one statement, so it takes one round trip and holds no lock between two.

mod tls;

use std::time::Duration;

use anyhow::{Context, Result};
use deadpool_postgres::{Manager, Pool, Runtime};
use tokio_postgres::error::SqlState;
use tokio_postgres::types::ToSql;
use tokio_postgres::{Config, Row};
use turnlog_core::protocol::{Cards, Page};
use turnlog_core::{Address, Error};

use crate::contract::Store;
use crate::errors::not_opened;
use crate::listing::{Listed, Place};
use crate::sql::{bounds, ceiling, check_cursor, check_version, column, columns, integer};
use crate::{Batch, BoxError, Listing, Range, Value};

const CONNECTIONS_MAX: usize = 16;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const SILENCE_TIMEOUT: Duration = Duration::from_secs(30);

/// The recursion stops at the byte limit, and gives an empty text for a row that is missing.
const READ: &str = "
    WITH RECURSIVE page AS (
      SELECT id, log_id, head, $4::bigint AS seq, ''::text AS record, 0::bigint AS bytes
      FROM turnlog_logs WHERE tenant = $1 AND workspace = $2 AND thread = $3
      UNION ALL
      SELECT id, log_id, head, page.seq + 1, coalesce(next.record, ''), bytes + coalesce(octet_length(next.record), 0)
      FROM page LEFT JOIN LATERAL
        (SELECT record FROM turnlog_records WHERE log = page.id AND seq = page.seq + 1 LIMIT 1) AS next ON true
      WHERE page.seq < least(head, $5::bigint) AND bytes <= $6::bigint)
    SELECT log_id, head, record FROM page ORDER BY seq";
const CREATE_LOG: &str = "
    INSERT INTO turnlog_logs (tenant, workspace, thread, log_id, head, time, card)
    VALUES ($1, $2, $3, $4, cardinality($8::text[]), $6, coalesce($7, '')) ON CONFLICT DO NOTHING";
const ADVANCE_LOG: &str = "
    UPDATE turnlog_logs SET head = head + cardinality($8::text[]), time = $6, card = coalesce($7, card)
    WHERE tenant = $1 AND workspace = $2 AND thread = $3 AND log_id = $4 AND head = $5::bigint";
const GET: &str = "
    SELECT value FROM turnlog_values
    WHERE log = (SELECT id FROM turnlog_logs WHERE tenant = $1 AND workspace = $2 AND thread = $3) AND name = $4";
const PUT: &str = "
    INSERT INTO turnlog_values
    SELECT id, $5, $6 FROM turnlog_logs
    WHERE tenant = $1 AND workspace = $2 AND thread = $3 AND log_id = $4 FOR KEY SHARE
    ON CONFLICT (log, name) DO UPDATE SET value = excluded.value";
const LIST: &str = "
    SELECT card, time, id FROM turnlog_logs
    WHERE tenant = $1 AND ($2 = '' OR workspace = $2) AND (time, id) < ($3::bigint, $4::bigint)
    ORDER BY time DESC, id DESC LIMIT $5";
const DELETE: &str = "DELETE FROM turnlog_logs WHERE tenant = $1 AND workspace = $2 AND thread = $3 RETURNING id";

/// A Postgres database, which any number of processes may share. Clones share a pool of connections.
#[derive(Clone)]
pub struct PostgresStore(Pool);

impl PostgresStore {
    /// Connects to `postgres://…`, and creates the tables if they are missing.
    pub async fn open(url: &str) -> Result<Self, Error> {
        Self::connect(url).await.map_err(not_opened)
    }

    async fn connect(url: &str) -> Result<Self> {
        let (url, tls) = tls::Settings::take_from(url)?;
        let mut config: Config = url.parse().context("The Postgres URL is not valid")?;
        config.ssl_mode(tls.mode()).keepalives_idle(SILENCE_TIMEOUT);
        if config.get_tcp_user_timeout().is_none() {
            config.tcp_user_timeout(SILENCE_TIMEOUT);
        }
        if config.get_application_name().is_none() {
            config.application_name("turnlog");
        }
        if let (None, Ok(password)) = (config.get_password(), std::env::var("PGPASSWORD")) {
            config.password(password);
        }
        let connect_timeout = config.get_connect_timeout().copied().unwrap_or(CONNECT_TIMEOUT);
        let pool = Pool::builder(Manager::new(config, tls.connector()?))
            .max_size(CONNECTIONS_MAX)
            .runtime(Runtime::Tokio1)
            .create_timeout(Some(connect_timeout))
            .wait_timeout(Some(SILENCE_TIMEOUT))
            .build()?;
        let store = Self(pool);
        store.ensure_schema().await?;
        Ok(store)
    }

    /// It looks before it creates, so that a role with no right to create tables can use those that exist.
    async fn ensure_schema(&self) -> Result<()> {
        let client = self.0.get().await?;
        if client.query_one("SELECT to_regclass('turnlog_schema') IS NULL", &[]).await?.try_get(0)? {
            client.batch_execute(include_str!("schema.sql")).await?;
        }
        check_version(client.query_one("SELECT coalesce(max(version), 0) FROM turnlog_schema", &[]).await?.try_get(0)?)
    }

    /// Runs a statement whose first three parameters are the address.
    async fn query_log(&self, sql: &str, address: &Address, rest: &[&(dyn ToSql + Sync)]) -> Result<Vec<Row>> {
        let [tenant, workspace, thread] = columns(address);
        let address: [&(dyn ToSql + Sync); 3] = [&tenant, &workspace, &thread];
        self.query(sql, &[&address, rest].concat()).await
    }

    async fn query(&self, sql: &str, parameters: &[&(dyn ToSql + Sync)]) -> Result<Vec<Row>> {
        const ATTEMPTS_MAX: u32 = 20;
        let client = self.0.get().await?;
        let statement = client.prepare_cached(sql).await?;
        let mut attempts = 1;
        loop {
            match client.query(&statement, parameters).await {
                // A database with a stricter default isolation refuses the loser of a race, which changed nothing.
                Err(error) if error.code() == Some(&SqlState::T_R_SERIALIZATION_FAILURE) && attempts < ATTEMPTS_MAX => {
                    attempts += 1;
                }
                outcome => return Ok(outcome?),
            }
        }
    }
}

impl Store for PostgresStore {
    async fn read(&self, range: Range) -> Result<Option<Page>, BoxError> {
        let (before, last) = bounds(&range);
        let rows = self.query_log(READ, &range.address, &[&before, &last, &i64::from(range.max_bytes)]).await?;
        let Some((log, rows)) = rows.split_first() else { return Ok(None) };
        Ok(Some(Page {
            log_id: log.try_get(0)?,
            head: log.try_get::<_, i64>(1)?.unsigned_abs(),
            records: rows.iter().map(|row| row.try_get(2)).collect::<Result<_, _>>()?,
            damage: Vec::new(),
        }))
    }

    async fn append(&self, batch: Batch) -> Result<bool, BoxError> {
        let claim = if batch.seq == 1 { CREATE_LOG } else { ADVANCE_LOG };
        let sql = format!(
            "WITH log AS ({claim} RETURNING id), added AS (
               INSERT INTO turnlog_records
               SELECT id, $5::bigint + n, record FROM log, unnest($8::text[]) WITH ORDINALITY AS batch (record, n))
             SELECT id FROM log"
        );
        let (before, time) = (integer(batch.seq) - 1, integer(batch.time));
        let rows =
            self.query_log(&sql, &batch.address, &[&batch.log_id, &before, &time, &batch.card, &batch.records]).await?;
        Ok(!rows.is_empty())
    }

    async fn get(&self, address: Address, name: String) -> Result<Option<String>, BoxError> {
        let rows = self.query_log(GET, &address, &[&name]).await?;
        Ok(rows.first().map(|row| row.try_get(0)).transpose()?)
    }

    async fn put(&self, value: Value) -> Result<(), BoxError> {
        self.query_log(PUT, &value.address, &[&value.log_id, &value.name, &value.text]).await?;
        Ok(())
    }

    async fn list(&self, listing: Listing) -> Result<Cards, BoxError> {
        let (time, id) = ceiling(&listing)?;
        let (tenant, workspace) = (column(listing.tenant.as_deref()), column(listing.workspace.as_deref()));
        let rows = self.query(LIST, &[&tenant, &workspace, &time, &id, &(i64::from(listing.limit) + 1)]).await?;
        let listed = |row: &Row| -> Result<Listed> {
            let (time, id): (i64, i64) = (row.try_get(1)?, row.try_get(2)?);
            Ok(Listed { place: Place { time: time.unsigned_abs(), id: id.to_string() }, card: row.try_get(0)? })
        };
        Ok(listing.first_page(rows.iter().map(listed).collect::<Result<_>>()?))
    }

    async fn delete(&self, address: Address) -> Result<bool, BoxError> {
        Ok(!self.query_log(DELETE, &address, &[]).await?.is_empty())
    }

    fn check_cursor(&self, cursor: &str) -> Result<(), Error> {
        check_cursor(cursor)
    }
}
