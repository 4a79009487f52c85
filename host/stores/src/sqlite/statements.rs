//! Each storage effect in SQLite's SQL.

use rusqlite::{Connection, OptionalExtension, Result, Row, params};
use turnlog_core::Address;
use turnlog_core::protocol::{CardChange, Cards, Page, Replacement};

use super::search::{self, IndexChange};
use crate::listing::{Listed, Listing, Place};
use crate::request::{Batch, Range, Value, text_of};
use crate::sql::{bounds, ceiling, column, columns, head_after, integer, tenant};

struct Log {
    id: i64,
    log_id: String,
    head: i64,
}

pub enum Change {
    Append(Batch),
    Put(Value),
    Delete(Address),
    Replace(Address, Replacement),
    SetCard(Address, CardChange),
    Index(IndexChange),
}

/// Runs inside the caller's write transaction. False if a change lost its race, or there was nothing to delete.
pub fn apply(connection: &Connection, change: &Change) -> Result<bool> {
    match change {
        Change::Append(batch) => append(connection, batch),
        Change::Put(value) => put(connection, value).map(|()| true),
        Change::Index(change) => search::apply(connection, change),
        Change::Delete(address) => delete(connection, address),
        Change::Replace(address, replacement) => replace(connection, address, replacement),
        Change::SetCard(address, change) => set_card(connection, address, change),
    }
}

fn find(connection: &Connection, address: &Address) -> Result<Option<Log>> {
    connection
        .prepare_cached("SELECT id, log_id, head FROM turnlog_logs WHERE tenant = ? AND workspace = ? AND thread = ?")?
        .query_row(columns(address), |row| Ok(Log { id: row.get(0)?, log_id: row.get(1)?, head: row.get(2)? }))
        .optional()
}

fn text(row: &Row) -> Result<String> {
    Ok(text_of(row.get_ref(0)?.as_bytes().unwrap_or_default()))
}

pub fn read(connection: &Connection, range: &Range) -> Result<Option<Page>> {
    let Some(log) = find(connection, &range.address)? else { return Ok(None) };
    let (before, last) = bounds(range);
    let last = last.min(log.head);
    let mut select = connection.prepare_cached(
        "SELECT record, seq FROM turnlog_records WHERE log = ? AND seq > ? AND seq <= ? ORDER BY seq",
    )?;
    let mut rows = select.query([log.id, before, last])?;
    let (mut records, mut bytes) = (Vec::new(), 0);
    let length_at = |seq: i64| usize::try_from(seq - before).unwrap_or(0);
    while range.wants_more(records.len(), bytes) {
        let Some(row) = rows.next()? else {
            records.resize(length_at(last), String::new());
            break;
        };
        let record = text(row)?;
        bytes += record.len();
        records.resize(length_at(row.get::<_, i64>(1)? - 1), String::new());
        records.push(record);
    }
    Ok(Some(Page { log_id: log.log_id, head: log.head.unsigned_abs(), records, damage: Vec::new() }))
}

pub fn get(connection: &Connection, address: &Address, name: &str) -> Result<Option<String>> {
    let Some(log) = find(connection, address)? else { return Ok(None) };
    connection
        .prepare_cached("SELECT value FROM turnlog_values WHERE log = ? AND name = ?")?
        .query_row(params![log.id, name], text)
        .optional()
}

pub fn list(connection: &Connection, listing: &Listing) -> anyhow::Result<Cards> {
    let (time, id) = ceiling(listing)?;
    let (tenant, workspace) = (column(listing.tenant.as_deref()), column(listing.workspace.as_deref()));
    let mut select = connection.prepare_cached(
        "SELECT card, time, id FROM turnlog_logs WHERE tenant = ? AND ? IN ('', workspace) AND (time, id) < (?, ?)
         ORDER BY time DESC, id DESC LIMIT ?",
    )?;
    let rows = select.query_map(params![tenant, workspace, time, id, i64::from(listing.limit) + 1], |row| {
        let place = Place { time: row.get::<_, i64>(1)?.unsigned_abs(), id: row.get::<_, i64>(2)?.to_string() };
        Ok(Listed { place, card: text(row)? })
    })?;
    Ok(listing.first_page(rows.collect::<Result<_>>()?))
}

pub fn tenants(connection: &Connection) -> Result<Vec<Option<String>>> {
    connection
        .prepare("SELECT DISTINCT tenant FROM turnlog_logs")?
        .query_map([], |row| Ok(tenant(&text(row)?)))?
        .collect()
}

fn append(connection: &Connection, batch: &Batch) -> Result<bool> {
    let before = integer(batch.seq) - 1;
    let id = match find(connection, &batch.address)? {
        Some(log) if log.log_id == batch.log_id && log.head == before => log.id,
        None if before == 0 => {
            let [tenant, workspace, thread] = columns(&batch.address);
            connection.prepare_cached("INSERT INTO turnlog_logs VALUES (NULL, ?, ?, ?, ?, 0, 0, '')")?.insert([
                &tenant,
                &workspace,
                &thread,
                &batch.log_id,
            ])?
        }
        _ => return Ok(false),
    };
    let mut insert = connection.prepare_cached("INSERT INTO turnlog_records VALUES (?, ?, ?)")?;
    let mut head = before;
    for record in &batch.records {
        head += 1;
        insert.execute(params![id, head, record])?;
    }
    connection
        .prepare_cached("UPDATE turnlog_logs SET head = ?, time = ?, card = coalesce(?, card) WHERE id = ?")?
        .execute(params![head, integer(batch.time), batch.card, id])?;
    Ok(true)
}

fn put(connection: &Connection, value: &Value) -> Result<()> {
    if let Some(log) = find(connection, &value.address)?.filter(|log| log.log_id == value.log_id) {
        connection
            .prepare_cached(
                "INSERT INTO turnlog_values VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET value = excluded.value",
            )?
            .execute(params![log.id, value.name, value.text])?;
    }
    Ok(())
}

fn set_card(connection: &Connection, address: &Address, change: &CardChange) -> Result<bool> {
    let Some(log) = find(connection, address)? else { return Ok(false) };
    connection
        .prepare_cached("UPDATE turnlog_logs SET card = ? WHERE id = ? AND log_id = ? AND head = ? AND card = ?")?
        .execute(params![change.card, log.id, change.log_id, integer(change.head), change.old_card])
        .map(|rows| rows > 0)
}

fn delete(connection: &Connection, address: &Address) -> Result<bool> {
    let Some(log) = find(connection, address)? else { return Ok(false) };
    connection.execute("DELETE FROM turnlog_records WHERE log = ?", [log.id])?;
    connection.execute("DELETE FROM turnlog_values WHERE log = ?", [log.id])?;
    connection.execute("DELETE FROM turnlog_logs WHERE id = ?", [log.id])?;
    Ok(true)
}

fn replace(connection: &Connection, address: &Address, replacement: &Replacement) -> Result<bool> {
    let Replacement { log_id, head, new_log_id, records, keep, card, .. } = replacement;
    let Some(log) = find(connection, address)?.filter(|log| log.log_id == *log_id && log.head == integer(*head)) else {
        return Ok(false);
    };
    let mut change = connection
        .prepare("INSERT INTO turnlog_records VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET record = excluded.record")?;
    for (seq, record) in records {
        change.execute(params![log.id, integer(*seq), record])?;
    }
    connection.execute(
        "DELETE FROM turnlog_values WHERE log = ? AND name NOT IN (SELECT value FROM json_each(?))",
        params![log.id, serde_json::Value::from(keep.clone()).to_string()],
    )?;
    connection.execute(
        "UPDATE turnlog_logs SET log_id = ?, head = ?, card = ? WHERE id = ?",
        params![new_log_id, head_after(replacement), card, log.id],
    )?;
    Ok(true)
}
