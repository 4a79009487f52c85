//! What the store holds of a live answer: the value `live`, and its pages `live-1`, `live-2` and so on.
//!
//! The notice holds the newest pieces, and is written over. Older ones go to pages, each written once. A store cannot
//! remove a value, so a page is wiped by writing nothing over it.

use std::cell::RefCell;

use crate::effect::{Io, join_all};
use crate::error::Result;
use crate::json::{Json, Object, ToJson};
use crate::log::{Reader, seal};

/// The name of the value that changes whenever a live answer does.
pub const LIVE_VALUE: &str = "live";
/// The caller waits for the wiping, and a long answer has a page for each kilobyte.
const WIPES_AT_ONCE: u64 = 16;

/// Names one response of a writer. A later response compares as greater.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key {
    /// The log's head when it was asked for.
    pub basis: u64,
    /// One more than that of the writer before. 0 until the writer has seen the store's notice.
    pub rank: u64,
    /// How many responses the writer has asked for.
    pub step: u64,
    pub writer: String,
}

#[derive(Debug, Clone, Default)]
pub struct Notice {
    pub key: Key,
    /// The log's head when the writer began.
    pub since: u64,
    /// The newest message that the response answers.
    pub last: u64,
    /// Counts the writer's notices, so that a reader sees it live without trusting its clock.
    pub beat: u64,
    pub time: u64,
    pub pages: u64,
    /// The most pages that any response of the writer has had.
    pub pages_used: u64,
    /// The events that follow those of the pages.
    pub pieces: Vec<Json>,
    pub has_ended: bool,
}

impl Key {
    pub fn from_json(json: &Json) -> Self {
        let writer = json.get("writer").text().into();
        Self {
            basis: json.get("basis").count(),
            rank: json.get("rank").count(),
            step: json.get("step").count(),
            writer,
        }
    }

    pub fn object(&self) -> Object {
        let Self { basis, rank, step, writer } = self;
        Object::new().field("writer", writer).field("rank", rank).field("step", step).field("basis", basis)
    }
}

impl Notice {
    pub fn from_json(json: &Json) -> Self {
        Self {
            key: Key::from_json(json),
            since: json.get("since").count(),
            last: json.get("last").count(),
            beat: json.get("beat").count(),
            time: json.get("time").count(),
            pages: json.get("pages").count(),
            pages_used: json.get("pagesUsed").count(),
            pieces: json.get("pieces").items().collect(),
            has_ended: json.get("ended").is_true(),
        }
    }

    pub fn object(&self) -> Object {
        let numbers = [
            ("since", self.since),
            ("last", self.last),
            ("beat", self.beat),
            ("time", self.time),
            ("pages", self.pages),
            ("pagesUsed", self.pages_used),
        ];
        let object = numbers.iter().fold(self.key.object(), |object, (key, number)| object.field(key, number));
        object.list("pieces", &self.pieces).flag("ended", self.has_ended)
    }

    /// `None` if there is none, or it is damaged.
    pub async fn read(io: &Io, reader: &Reader) -> Result<Option<Self>> {
        Ok(get(io, reader, LIVE_VALUE.into()).await?.as_ref().map(Self::from_json))
    }

    pub async fn write(&self, io: &Io, reader: &Reader) -> Result<()> {
        reader.put(io, LIVE_VALUE.into(), seal::seal(self.object())).await
    }

    /// Changes with each notice that is written.
    pub fn pulse(&self) -> String {
        self.key.writer.clone() + &self.beat.to_json()
    }
}

/// `None` unless the page, which counts from 1, is there and is one of that response.
pub async fn read_page(io: &Io, reader: &Reader, key: &Key, page: u64) -> Option<Vec<Json>> {
    let json = get(io, reader, page_name(page)).await.ok()??;
    (Key::from_json(&json) == *key).then(|| json.get("pieces").items().collect())
}

pub async fn write_page(io: &Io, reader: &Reader, key: &Key, page: u64, pieces: &[Json]) -> Result<()> {
    reader.put(io, page_name(page), seal::seal(key.object().list("pieces", pieces))).await
}

/// Wipes the first `known` pages, and those after them that any writer has left.
pub async fn wipe_pages(io: &Io, reader: &Reader, mut known: u64) -> Result<()> {
    while reader.place.get(io, page_name(known + 1)).await?.is_some_and(|text| !text.is_empty()) {
        known += 1;
    }
    let outcome = RefCell::new(Ok(()));
    let wipe = async |page| {
        if let Err(error) = reader.put(io, page_name(page), String::new()).await {
            *outcome.borrow_mut() = Err(error);
        }
    };
    for first in (1..=known).step_by(WIPES_AT_ONCE as usize) {
        join_all((first..=known.min(first + WIPES_AT_ONCE - 1)).map(&wipe)).await;
        outcome.replace(Ok(()))?;
    }
    Ok(())
}

fn page_name(page: u64) -> String {
    format!("{LIVE_VALUE}-{page}")
}

async fn get(io: &Io, reader: &Reader, name: String) -> Result<Option<Json>> {
    Ok(reader.place.get(io, name).await?.filter(|text| seal::is_intact(text)).and_then(|text| Json::parse(text).ok()))
}
