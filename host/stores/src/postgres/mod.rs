//! Postgres behind a pool. Each effect is one statement, so it takes one round trip and holds no lock between two.
//! Behind a pooler nothing is kept on a connection, since the next statement may go through another.

mod certificate;
mod in_use;
mod search;
mod tls;
mod url;
mod verifier;

use anyhow::Result;
use deadpool_postgres::{Client, Manager, ManagerConfig, Pool, Runtime};
use tokio_postgres::Row;
use tokio_postgres::error::SqlState;
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres_rustls::MakeRustlsConnect;
use turnlog_core::protocol::{CardChange, Cards, Page, Replacement};
use turnlog_core::{Address, Error};

use self::in_use::InUse;
use self::url::Url;
use crate::contract::{SearchIndex, Store};
use crate::errors::not_opened;
use crate::listing::{Listed, Place};
use crate::sql::{bounds, ceiling, check_cursor, check_version, column, columns, head_after, integer, tenant};
use crate::{Batch, BoxError, Listing, Range, Value};

/// With its type, a statement need not be described before it is run.
type Parameter<'a> = (&'a (dyn ToSql + Sync), Type);

/// A pooler opens the server's connections itself, and only afterwards sets the name of each client's application.
const IS_DIRECT: &str =
    "SELECT FROM pg_settings WHERE name = 'application_name' AND setting = $1 AND source = 'client'";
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
/// It makes a new version of the log's row, by which a replacement knows that it has missed a value.
const PUT: &str = "
    WITH log AS (
      UPDATE turnlog_logs SET head = head
      WHERE tenant = $1 AND workspace = $2 AND thread = $3 AND log_id = $4 RETURNING id)
    INSERT INTO turnlog_values SELECT id, $5, $6 FROM log ON CONFLICT (log, name) DO UPDATE SET value = excluded.value";
const LIST: &str = "
    SELECT card, time, id FROM turnlog_logs
    WHERE tenant = $1 AND ($2 = '' OR workspace = $2) AND (time, id) < ($3::bigint, $4::bigint)
    ORDER BY time DESC, id DESC LIMIT $5";
const SET_CARD: &str = "
    UPDATE turnlog_logs SET card = $7
    WHERE tenant = $1 AND workspace = $2 AND thread = $3 AND log_id = $4 AND head = $5 AND card = $6";
const DELETE: &str = "DELETE FROM turnlog_logs WHERE tenant = $1 AND workspace = $2 AND thread = $3 RETURNING id";
/// A statement cannot drop a value that was put after it began. So it changes nothing unless the log's row is free, and
/// is still the version that it saw. It gives no row on a conflict, and false if it should be run again.
const REPLACE: &str = "
    WITH seen AS (
      SELECT id, xmin AS version FROM turnlog_logs
      WHERE tenant = $1 AND workspace = $2 AND thread = $3 AND log_id = $4 AND head = $5),
    locked AS (
      SELECT id FROM turnlog_logs WHERE id = (SELECT id FROM seen) AND xmin = (SELECT version FROM seen)
      FOR UPDATE SKIP LOCKED),
    renamed AS (UPDATE turnlog_logs SET log_id = $6, head = $7, card = $8 WHERE id = (SELECT id FROM locked)),
    changed AS (
      INSERT INTO turnlog_records SELECT id, seq, record FROM locked, unnest($9, $10) AS batch (seq, record)
      ON CONFLICT (log, seq) DO UPDATE SET record = excluded.record),
    dropped AS (
      DELETE FROM turnlog_values WHERE log = (SELECT id FROM locked) AND name IN (
        SELECT name FROM turnlog_values WHERE log = (SELECT id FROM locked) EXCEPT SELECT unnest($11)))
    SELECT EXISTS (SELECT FROM locked) FROM seen";
const WAIT: &str = "SELECT FROM turnlog_logs WHERE tenant = $1 AND workspace = $2 AND thread = $3 FOR UPDATE";
const ATTEMPTS_MAX: u32 = 20;

/// A Postgres database, which any number of processes may share. Clones share a pool of connections.
#[derive(Clone)]
pub struct PostgresStore {
    pool: Pool,
    tls: MakeRustlsConnect,
    /// The quoted name of the tables' schema, if the URL gives one.
    schema: Option<String>,
    /// Whether statements stay prepared, which saves the server most of its work on each.
    prepares: bool,
}

impl PostgresStore {
    /// Connects to `postgres://…`, and creates the tables if they are missing.
    pub async fn open(url: &str) -> Result<Self, Error> {
        Self::connect(url).await.map_err(not_opened)
    }

    async fn connect(url: &str) -> Result<Self> {
        let url = Url::parse(url)?;
        let connect_timeout = url.connect_timeout();
        let Url { mut config, tls, schema, connections_max, wait_timeout, is_pooled } = url;
        let application = config.get_application_name().unwrap_or_default().to_owned();
        let connector = tls.connector(&mut config)?;
        let tls = connector.tls();
        let pool = Pool::builder(Manager::from_connect(config, connector, ManagerConfig::default()))
            .max_size(connections_max)
            .runtime(Runtime::Tokio1)
            .create_timeout(Some(connect_timeout))
            .wait_timeout(wait_timeout)
            .build()?;
        let schema = schema.map(|name| format!("\"{}\"", name.replace('"', "\"\"")));
        let mut store = Self { pool, tls, schema, prepares: false };
        store.prepares = !is_pooled && !store.query(IS_DIRECT, &[text(&application)]).await?.is_empty();
        store.ensure_tables().await?;
        Ok(store)
    }

    /// It looks before it creates, so that a role with no right to create tables can use those that exist.
    async fn ensure_tables(&self) -> Result<()> {
        if self.is_missing("to_regclass", &self.qualified("turnlog_schema")).await? {
            // Statements that are sent together are one transaction.
            let mut script = String::from("SELECT pg_advisory_xact_lock(hashtext('turnlog_schema'));");
            if let Some(schema) = &self.schema {
                if self.is_missing("to_regnamespace", schema).await? {
                    script += &format!("CREATE SCHEMA IF NOT EXISTS {schema};");
                }
                script += &format!("SET LOCAL search_path TO {schema};");
            }
            self.pool.get().await?.batch_execute(&(script + include_str!("schema.sql"))).await?;
        }
        let rows = self.query("SELECT version FROM turnlog_schema ORDER BY version DESC", &[]).await?;
        rows.iter().try_for_each(|row| check_version(row.try_get(0)?))
    }

    async fn is_missing(&self, look_up: &str, name: &str) -> Result<bool> {
        Ok(!self.query(&format!("SELECT WHERE {look_up}($1) IS NULL"), &[text(&name)]).await?.is_empty())
    }

    /// `sql` with the schema before each table. A pooler would refuse a `search_path`, or lose it.
    fn qualified(&self, sql: &str) -> String {
        self.schema.as_ref().map_or_else(|| sql.into(), |schema| sql.replace("turnlog_", &format!("{schema}.turnlog_")))
    }

    /// Runs a statement whose first three parameters are the address.
    async fn query_log(&self, sql: &str, address: &Address, rest: &[Parameter<'_>]) -> Result<Vec<Row>> {
        let columns = columns(address);
        self.query(sql, &[&columns.each_ref().map(text), rest].concat()).await
    }

    async fn query(&self, sql: &str, parameters: &[Parameter<'_>]) -> Result<Vec<Row>> {
        let (connection, sql) = (InUse::take(&self.pool, &self.tls).await?, self.qualified(sql));
        let mut attempts = 1;
        loop {
            match self.attempt(connection.client(), &sql, parameters).await {
                // A database with a stricter default isolation refuses the loser of a race, which changed nothing.
                Err(error) if error.code() == Some(&SqlState::T_R_SERIALIZATION_FAILURE) && attempts < ATTEMPTS_MAX => {
                    attempts += 1;
                }
                outcome => {
                    connection.give_back();
                    return Ok(outcome?);
                }
            }
        }
    }

    async fn attempt(
        &self,
        client: &Client,
        sql: &str,
        parameters: &[Parameter<'_>],
    ) -> Result<Vec<Row>, tokio_postgres::Error> {
        if !self.prepares {
            return client.query_typed(sql, parameters).await;
        }
        let (values, types): (Vec<_>, Vec<_>) = parameters.iter().cloned().unzip();
        client.query(&client.prepare_typed_cached(sql, &types).await?, &values).await
    }
}

fn text(value: &(impl ToSql + Sync)) -> Parameter<'_> {
    (value, Type::TEXT)
}

fn bigint(value: &i64) -> Parameter<'_> {
    (value, Type::INT8)
}

impl Store for PostgresStore {
    async fn read(&self, range: Range) -> Result<Option<Page>, BoxError> {
        let (before, last) = bounds(&range);
        let rows = self.query_log(READ, &range.address, &[&before, &last, &range.max_bytes.into()].map(bigint)).await?;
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
        let records: Parameter = (&batch.records, Type::TEXT_ARRAY);
        let rest = [text(&batch.log_id), bigint(&before), bigint(&time), text(&batch.card), records];
        let rows = self.query_log(&sql, &batch.address, &rest).await?;
        Ok(!rows.is_empty())
    }

    async fn get(&self, address: Address, name: String) -> Result<Option<String>, BoxError> {
        let rows = self.query_log(GET, &address, &[text(&name)]).await?;
        Ok(rows.first().map(|row| row.try_get(0)).transpose()?)
    }

    async fn put(&self, value: Value) -> Result<(), BoxError> {
        self.query_log(PUT, &value.address, &[&value.log_id, &value.name, &value.text].map(text)).await?;
        Ok(())
    }

    async fn list(&self, listing: Listing) -> Result<Cards, BoxError> {
        let (time, id) = ceiling(&listing)?;
        let (tenant, workspace) = (column(listing.tenant.as_deref()), column(listing.workspace.as_deref()));
        let count = i64::from(listing.limit) + 1;
        let rows =
            self.query(LIST, &[text(&tenant), text(&workspace), bigint(&time), bigint(&id), bigint(&count)]).await?;
        let listed = |row: &Row| -> Result<Listed> {
            let (time, id): (i64, i64) = (row.try_get(1)?, row.try_get(2)?);
            Ok(Listed { place: Place { time: time.unsigned_abs(), id: id.to_string() }, card: row.try_get(0)? })
        };
        Ok(listing.first_page(rows.iter().map(listed).collect::<Result<_>>()?))
    }

    async fn delete(&self, address: Address) -> Result<bool, BoxError> {
        Ok(!self.query_log(DELETE, &address, &[]).await?.is_empty())
    }

    async fn replace(&self, address: Address, replacement: Replacement) -> Result<bool, BoxError> {
        let Replacement { log_id, new_log_id, records, keep, card, .. } = &replacement;
        let (head, new_head) = (integer(replacement.head), head_after(&replacement));
        let (seqs, records): (Vec<_>, Vec<_>) = records.iter().map(|(seq, record)| (integer(*seq), record)).unzip();
        let log = [text(log_id), bigint(&head), text(new_log_id), bigint(&new_head), text(card)];
        let lists: [Parameter; 3] = [(&seqs, Type::INT8_ARRAY), (&records, Type::TEXT_ARRAY), (keep, Type::TEXT_ARRAY)];
        let parameters = [&log[..], &lists].concat();
        for _ in 0..ATTEMPTS_MAX {
            let Some(row) = self.query_log(REPLACE, &address, &parameters).await?.pop() else { break };
            if row.try_get(0)? {
                return Ok(true);
            }
            self.query_log(WAIT, &address, &[]).await?;
        }
        Ok(false)
    }

    async fn set_card(&self, address: Address, change: CardChange) -> Result<(), BoxError> {
        let head = integer(change.head);
        let parameters = [text(&change.log_id), bigint(&head), text(&change.old_card), text(&change.card)];
        self.query_log(SET_CARD, &address, &parameters).await?;
        Ok(())
    }

    async fn tenants(&self) -> Result<Vec<Option<String>>, BoxError> {
        let rows = self.query("SELECT DISTINCT tenant FROM turnlog_logs", &[]).await?;
        Ok(rows.iter().map(|row| row.try_get(0).map(tenant)).collect::<Result<_, _>>()?)
    }

    fn search_index(&self) -> Option<&impl SearchIndex> {
        Some(self)
    }

    fn check_cursor(&self, cursor: &str) -> Result<(), Error> {
        check_cursor(cursor)
    }
}
