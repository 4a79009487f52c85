//! The WebAssembly side of bench/crossing.mjs: the same values, crossing in each possible way.

#[path = "../../wasm/src/text.rs"]
mod text;

use std::cell::OnceCell;
use std::hint::black_box;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use turnlog_core::api::{Appended, Json, Row, Step};
use turnlog_core::protocol::{Effect, Page, Reply};
use wasm_bindgen::prelude::*;

use text::{Text, Texts};

#[cfg(target_family = "wasm")]
#[global_allocator]
static ALLOCATOR: talc::wasm::WasmDynamicTalc = talc::wasm::new_wasm_dynamic_allocator();

#[wasm_bindgen]
extern "C" {
    pub type Sink;
}

/// A message must stay text: a `Json` within JSON text, and a `String` for serde-wasm-bindgen.
#[derive(Deserialize)]
#[expect(dead_code, reason = "only reading it is timed")]
struct Append<Raw> {
    messages: Raw,
    id: Option<String>,
    pinned: Option<bool>,
}

/// What crosses to JavaScript.
#[derive(Deserialize)]
struct Results {
    appended: Appended,
    step: Step,
    rows: Vec<Row>,
}

thread_local! {
    static OUTPUTS: OnceCell<(Results, Effect)> = const { OnceCell::new() };
}

fn from_text<T: DeserializeOwned>(text: String) -> T {
    Json::parse(text).and_then(|json| json.decode()).unwrap_throw()
}

fn from_value<T: DeserializeOwned>(value: JsValue) -> T {
    serde_wasm_bindgen::from_value(value).unwrap_throw()
}

fn hand_over(value: &impl Serialize, as_text: bool) -> JsValue {
    if as_text {
        serde_json::to_string(value).unwrap_throw().into()
    } else {
        serde_wasm_bindgen::to_value(value).unwrap_throw()
    }
}

#[wasm_bindgen]
pub fn set_outputs(results: String, effect: JsValue) {
    OUTPUTS.with(|outputs| drop(outputs.set((from_text(results), from_value(effect)))));
}

#[wasm_bindgen]
pub fn output(index: u8, as_text: bool) -> JsValue {
    OUTPUTS.with(|outputs| {
        let (results, effect) = outputs.get().unwrap_throw();
        match index {
            0 => hand_over(&results.appended, as_text),
            1 => hand_over(&results.step, as_text),
            2 => hand_over(&results.rows, as_text),
            _ => hand_over(effect, as_text),
        }
    })
}

#[wasm_bindgen]
pub fn options_as_text(sink: &Sink, text: &Text) {
    black_box(from_text::<Append<Json>>(text.read(sink)));
}

#[wasm_bindgen]
pub fn options_as_value(value: JsValue) {
    black_box(Json::parse(from_value::<Append<String>>(value).messages).unwrap_throw());
}

#[wasm_bindgen]
pub fn page_as_arguments(sink: &Sink, log_id: String, head: f64, records: &Texts, damage: &Texts) {
    black_box(Page { log_id, head: head as u64, records: records.read(sink), damage: damage.read(sink) });
}

#[wasm_bindgen]
pub fn page_as_text(sink: &Sink, text: &Text) {
    black_box(from_text::<Page>(text.read(sink)));
}

#[wasm_bindgen]
pub fn page_as_value(reply: JsValue) {
    black_box(from_value::<Reply>(reply));
}
