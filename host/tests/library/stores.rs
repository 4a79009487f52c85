use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use turnlog::api::Scope;
use turnlog::store::{Batch, Card, Cards, Listing, Page, Range, Store, StoreLimits, Value};
use turnlog::{Address, BoxError, Code, Settings, Turnlog};

use crate::support::*;

const VALUE_BYTES_MAX: usize = 16_384;

/// A whole store, as a harness would write one over its own database.
#[derive(Clone, Default)]
struct OwnStore {
    logs: Arc<Mutex<BTreeMap<Address, Log>>>,
    is_down: Arc<AtomicBool>,
}

#[derive(Default)]
struct Log {
    id: String,
    records: Vec<String>,
    values: BTreeMap<String, String>,
    card: String,
    time: u64,
}

impl Store for OwnStore {
    async fn read(&self, range: Range) -> Result<Option<Page>, BoxError> {
        let logs = self.logs.lock().unwrap();
        let Some(log) = logs.get(&range.address) else { return Ok(None) };
        let (mut records, mut bytes) = (Vec::new(), 0);
        for record in log.records.iter().skip(range.from as usize - 1) {
            if !range.wants_more(records.len(), bytes) {
                break;
            }
            bytes += record.len();
            records.push(record.clone());
        }
        Ok(Some(Page { log_id: log.id.clone(), head: log.records.len() as u64, records, damage: Vec::new() }))
    }

    async fn append(&self, batch: Batch) -> Result<bool, BoxError> {
        if self.is_down.load(Ordering::SeqCst) {
            return Err("the database is down".into());
        }
        assert!(batch.records.iter().all(|record| record.len() <= VALUE_BYTES_MAX));
        let mut logs = self.logs.lock().unwrap();
        if batch.seq == 1 {
            logs.entry(batch.address.clone()).or_insert(Log { id: batch.log_id.clone(), ..Log::default() });
        }
        let is_next = |log: &&mut Log| log.id == batch.log_id && log.records.len() as u64 + 1 == batch.seq;
        let Some(log) = logs.get_mut(&batch.address).filter(is_next) else { return Ok(false) };
        log.records.extend(batch.records);
        log.time = batch.time;
        if let Some(card) = batch.card {
            log.card = card;
        }
        Ok(true)
    }

    async fn get(&self, address: Address, name: String) -> Result<Option<String>, BoxError> {
        Ok(self.logs.lock().unwrap().get(&address).and_then(|log| log.values.get(&name).cloned()))
    }

    async fn put(&self, value: Value) -> Result<(), BoxError> {
        assert!(value.text.len() <= VALUE_BYTES_MAX);
        if let Some(log) = self.logs.lock().unwrap().get_mut(&value.address).filter(|log| log.id == value.log_id) {
            log.values.insert(value.name, value.text);
        }
        Ok(())
    }

    async fn list(&self, listing: Listing) -> Result<Cards, BoxError> {
        let logs = self.logs.lock().unwrap();
        let covered = logs.iter().filter(|(address, _)| listing.covers(address));
        let mut cards: Vec<_> = covered.map(|(_, log)| Card { card: log.card.clone(), time: log.time }).collect();
        cards.sort_by_key(|card| std::cmp::Reverse(card.time));
        let start: usize = listing.cursor.map_or(Ok(0), |cursor| cursor.parse())?;
        let end = start + listing.limit as usize;
        let cursor = (end < cards.len()).then(|| end.to_string());
        Ok(Cards { cards: cards.into_iter().take(end).skip(start).collect(), cursor })
    }

    async fn delete(&self, address: Address) -> Result<bool, BoxError> {
        Ok(self.logs.lock().unwrap().remove(&address).is_some())
    }

    fn limits(&self) -> StoreLimits {
        StoreLimits { value_bytes: VALUE_BYTES_MAX as u32 }
    }
}

#[tokio::test]
async fn an_own_store_keeps_sessions_within_its_limits() {
    let (store, long) = (OwnStore::default(), "A long message. ".repeat(5_000));
    let session = greeted(&Turnlog::new(store.clone())).await;
    session.append(user(&long)).await.unwrap();
    session.fork("branch").await.unwrap();
    session.close().await;

    let log = Turnlog::new(store);
    assert_eq!(texts(&log.open("branch", Settings::default()).await.unwrap()).await, ["Hello.", &long]);
    let page = log.list(Scope::default()).with(|list| list.limit(1)).await.unwrap();
    let rest = log.list(Scope::default()).with(|list| list.cursor(page.cursor.unwrap())).await.unwrap();
    assert_eq!((page.sessions.len(), rest.sessions.len()), (1, 1));
    assert!(log.delete("branch").await.unwrap().deleted);
}

#[tokio::test]
async fn a_failure_of_the_store_is_told_in_its_words_and_may_pass() {
    let store = OwnStore::default();
    let session = greeted(&Turnlog::new(store.clone())).await;
    store.is_down.store(true, Ordering::SeqCst);
    let error = session.append(user("Lost.")).await.unwrap_err();
    assert!(error.code == Code::StoreFailed && error.message.contains("the database is down"), "{error:?}");
    store.is_down.store(false, Ordering::SeqCst);
    session.append(user("Kept.")).await.unwrap();
    assert_eq!(texts(&session).await, ["Hello.", "Kept."]);
}

#[tokio::test]
async fn an_ephemeral_session_leaves_the_store_alone() {
    let store = OwnStore::default();
    let session = Turnlog::new(store.clone()).ephemeral(settings()).await.unwrap();
    session.send(says("Hi.")).with(|send| send.say("Hello.")).await.unwrap();
    session.close().await;
    assert!(store.logs.lock().unwrap().is_empty());
}
