//! One function for each [`Reply`]. Deserialising them would take many more crossings, and 50 KB of code.

use turnlog_core::protocol::{Card, Cards, Failure, FailureKind, Page, Reply};
use wasm_bindgen::prelude::*;

use crate::text::{Text, Texts};
use crate::{Sink, step};

fn resume(sink: &Sink, effect: u32, now_ms: f64, reply: Reply) {
    step(sink, |engine| engine.resume(effect, reply, now_ms as u64));
}

#[wasm_bindgen]
pub fn reply_done(sink: &Sink, effect: u32, now_ms: f64) {
    resume(sink, effect, now_ms, Reply::Done);
}

#[wasm_bindgen]
pub fn reply_stream(sink: &Sink, effect: u32, now_ms: f64) {
    resume(sink, effect, now_ms, Reply::Stream);
}

#[wasm_bindgen]
pub fn reply_flag(sink: &Sink, effect: u32, now_ms: f64, flag: bool) {
    resume(sink, effect, now_ms, Reply::Flag(flag));
}

/// With no `log_id`, there is no such log.
#[wasm_bindgen]
pub fn reply_page(
    sink: &Sink,
    effect: u32,
    now_ms: f64,
    log_id: Option<String>,
    head: f64,
    records: &Texts,
    damage: &Texts,
) {
    let page = |log_id| Page { log_id, head: head as u64, records: records.read(sink), damage: damage.read(sink) };
    resume(sink, effect, now_ms, Reply::Page(log_id.map(page)));
}

#[wasm_bindgen]
pub fn reply_text(sink: &Sink, effect: u32, now_ms: f64, text: Option<Text>) {
    resume(sink, effect, now_ms, Reply::Text(text.map(|text| text.read(sink))));
}

#[wasm_bindgen]
pub fn reply_bytes(sink: &Sink, effect: u32, now_ms: f64, bytes: Option<Vec<u8>>) {
    resume(sink, effect, now_ms, Reply::Bytes(bytes));
}

#[wasm_bindgen]
pub fn reply_cards(sink: &Sink, effect: u32, now_ms: f64, cards: &Texts, times: &[f64], cursor: Option<String>) {
    let cards = cards.read(sink).into_iter().zip(times).map(|(card, time)| Card { card, time: *time as u64 });
    resume(sink, effect, now_ms, Reply::Cards(Cards { cards: cards.collect(), cursor }));
}

#[wasm_bindgen]
pub fn reply_missing(sink: &Sink, effect: u32, now_ms: f64, missing: &Texts) {
    resume(sink, effect, now_ms, Reply::Missing(missing.read(sink)));
}

#[wasm_bindgen]
pub fn reply_failed(sink: &Sink, effect: u32, now_ms: f64, kind: &str, message: String, details: Option<String>) {
    let kind = match kind {
        "timeout" => FailureKind::Timeout,
        "aborted" => FailureKind::Aborted,
        _ => FailureKind::Error,
    };
    resume(sink, effect, now_ms, Reply::Failed(Failure { kind, message, details }));
}
