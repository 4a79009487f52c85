//! A store in memory that tests can look into and damage.

use std::collections::BTreeMap;

use turnlog_core::Address;
use turnlog_core::protocol::{Card, Cards, Effect, Page, Replacement, Reply, StoreCall};

#[derive(Debug, Clone, Default, PartialEq)]
pub struct StoredLog {
    pub id: String,
    pub records: Vec<String>,
    pub values: BTreeMap<String, String>,
    card: String,
    time: u64,
}

impl StoredLog {
    /// All that is stored of it.
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.records.iter().chain(self.values.values()).chain([&self.card]).map(String::as_str)
    }

    fn replace(&mut self, replacement: Replacement) -> bool {
        if self.id != replacement.log_id || self.records.len() as u64 != replacement.head {
            return false;
        }
        for (seq, record) in replacement.records {
            self.records.resize(self.records.len().max(seq as usize), String::new());
            self.records[seq as usize - 1] = record;
        }
        self.values.retain(|name, _| replacement.keep.contains(name));
        (self.id, self.card) = (replacement.new_log_id, replacement.card);
        true
    }
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Store {
    pub logs: BTreeMap<Address, StoredLog>,
    /// Declared to the core, and enforced.
    pub value_bytes: Option<usize>,
    pub bytes_read: usize,
    pub bytes_written: usize,
}

impl Store {
    /// The log of a thread with no tenant or workspace.
    pub fn log(&mut self, thread: &str) -> &mut StoredLog {
        self.logs.get_mut(&Address { tenant: None, workspace: None, thread: thread.into() }).expect("a stored log")
    }

    pub fn perform(&mut self, effect: Effect) -> Reply {
        match effect {
            Effect::Read { address, from, count, max_bytes } => {
                let page = self.logs.get(&address).map(|log| page(log, from, count, max_bytes));
                self.bytes_read += page.iter().flat_map(|page| &page.records).map(String::len).sum::<usize>();
                Reply::Page(page)
            }
            Effect::Append { address, log_id, seq, records, time, card } => {
                let is_next = |log: &StoredLog| log.id == log_id && log.records.len() as u64 + 1 == seq;
                if !self.logs.get(&address).map_or(seq == 1, is_next) {
                    return Reply::Flag(false);
                }
                records.iter().for_each(|record| self.count_write(record));
                let log = self.logs.entry(address).or_default();
                log.records.extend(records);
                (log.id, log.time, log.card) = (log_id, time, card.unwrap_or(log.card.clone()));
                Reply::Flag(true)
            }
            Effect::Get { address, name } => {
                if let Some(call) = StoreCall::from_name(&name) {
                    return Reply::Text(self.call(&address, call.unwrap()));
                }
                let value = self.logs.get(&address).and_then(|log| log.values.get(&name)).cloned();
                self.bytes_read += value.as_ref().map_or(0, String::len);
                Reply::Text(value)
            }
            Effect::Put { address, log_id, name, value, .. } => {
                self.count_write(&value);
                if let Some(log) = self.logs.get_mut(&address).filter(|log| log.id == log_id) {
                    log.values.insert(name, value);
                }
                Reply::Done
            }
            Effect::List { tenant, workspace, .. } => {
                let in_scope = |at: &Address| at.tenant == tenant && (workspace.is_none() || at.workspace == workspace);
                let logs = self.logs.iter().filter(|(address, _)| in_scope(address));
                let cards = logs.map(|(_, log)| Card { card: log.card.clone(), time: log.time }).collect();
                Reply::Cards(Cards { cards, cursor: None })
            }
            Effect::Delete { address } => Reply::Flag(self.logs.remove(&address).is_some()),
            other => panic!("not a store's effect: {other:?}"),
        }
    }

    /// Of the optional callbacks, it has only `replace`.
    fn call(&mut self, address: &Address, call: StoreCall) -> Option<String> {
        let StoreCall::Replace(replacement) = call else { return None };
        replacement.records.iter().for_each(|(_, record)| self.count_write(record));
        Some(self.logs.get_mut(address).is_some_and(|log| log.replace(replacement)).to_string())
    }

    /// A blob's text, if every chunk of it is there.
    pub fn blob(&self, address: &Address, sha256: &str, bytes: u64) -> Option<String> {
        let values = &self.logs.get(address)?.values;
        let text: String = (0..).map_while(|index| values.get(&format!("blob-{sha256}-{index}")).cloned()).collect();
        (text.len() as u64 == bytes).then_some(text)
    }

    fn count_write(&mut self, text: &str) {
        assert!(
            text.len() <= self.value_bytes.unwrap_or(usize::MAX),
            "{} bytes are over the store's limit",
            text.len()
        );
        assert!(!text.contains(['\n', '\0']), "stores are promised text with no line feed or NUL");
        self.bytes_written += text.len();
    }
}

fn page(log: &StoredLog, from: u64, count: u32, max_bytes: u32) -> Page {
    let mut bytes = 0;
    let records = log.records.iter().skip(from as usize - 1).take(count as usize).take_while(|record| {
        let has_room = bytes < max_bytes as usize;
        bytes += record.len();
        has_room
    });
    Page {
        log_id: log.id.clone(),
        head: log.records.len() as u64,
        records: records.cloned().collect(),
        damage: Vec::new(),
    }
}
