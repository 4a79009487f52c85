//! Entries as lines of JSON: a small header, then the `body`, then the checksum.

use std::borrow::Cow;

use super::bill::Bill;
use super::entry::*;
use super::seal::{SEAL_BYTES, from_hex, hex, is_intact, seal};
use super::state::{Branch, pairs};
use super::versions::{Switch, Versions};
use crate::error::{Code, Error, Result};
use crate::json::{Json, Object, ToJson};
use crate::model::dialect::Dialect;
use crate::model::item::{CallRef, Origin, Stop, Usage};
use crate::model::message::Role;
use crate::model::passage::Passages;
use crate::model::usage::Charge;

/// Enough for most headers, and for the checksum after the body.
const HEADER_BYTES: usize = 256;

/// What one record says.
pub enum Decoded {
    Entry(Entry),
    /// The record lies in this blob.
    Spilled {
        sha256: String,
        bytes: u64,
    },
}

fn header(seq: u64, id: &str, time: u64, name: &str) -> Object {
    Object::with_capacity(HEADER_BYTES).field("seq", &seq).field("id", id).field("time", &time).field("type", name)
}

pub fn encode_spilled(entry: &Entry, sha256: &str, bytes: usize) -> String {
    let of = matches!(entry.kind, Kind::Settings { .. }).then_some("settings");
    let header = header(entry.seq, &entry.id, entry.time, "spilled").optional("of", &of);
    seal(header.field("sha256", sha256).field("bytes", &bytes))
}

pub fn encode(seq: u64, id: &str, time: u64, kind: &Kind) -> String {
    let header = |name| header(seq, id, time, name);
    seal(match kind {
        Kind::Start { log_id, address, copies } => {
            let start = header("start").field("format", &FORMAT).field("log", log_id).field("address", address);
            start.optional("copies", &(*copies > 0).then_some(copies))
        }
        Kind::Copy { source } => header("copy").field("body", source),
        Kind::Ready { source } => header("ready").field("body", source),
        Kind::Settings { changed, differs_at } => {
            header("settings").optional("differsAt", differs_at).field("body", changed)
        }
        Kind::Title(title) => header("title").field("body", title),
        Kind::Message(message) => encode_message(header("message"), message),
        Kind::Amendment { target, change } => header("amendment").field("target", target).field("body", change),
        Kind::Compaction(CompactionEntry { first_kept, payload }) => {
            header("compaction").field("firstKept", first_kept).field("body", payload)
        }
        Kind::Mask(mask) => header("mask").field("body", mask),
        Kind::Pin { target, pinned, passages } => {
            header("pin").field("target", target).field("pinned", pinned).optional("passages", &passages.present())
        }
        Kind::Remedy(remedy) => header("remedy").flag("ignorable", remedy.is_ignorable()).field("body", remedy),
        Kind::Admission(AdmissionEntry { call, verdict, reason, input }) => header("admission")
            .field("call", call)
            .field("verdict", verdict)
            .optional("reason", reason)
            .optional("input", input),
        Kind::SubagentResult(result) => header("subagent-result").field("body", result),
        Kind::Delivery { results, text } => header("delivery").field("results", results).field("body", text),
        Kind::TurnEnd(status) => header("turn-end").field("status", status),
        Kind::Rewind { to, restores, versions, switch } => {
            let header = match switch {
                // It has a type of its own, so that a release which would take it for a rewind refuses it.
                Some(switch) => switch.write(header("switch").field("to", to)),
                None => header("rewind").field("to", to),
            };
            versions.iter().fold(header, |header, versions| versions.write(header)).field("body", &**restores)
        }
        Kind::Custom { name, data } => header("custom").field("name", name).field("body", data),
        Kind::Usage(bill) => header("usage").field("ignorable", &true).field("body", &**bill),
        Kind::Redaction { entries, with, earlier, request } => {
            let header = header("redaction").field("ignorable", &true).field("with", with);
            let body = Object::new().field("entries", entries).optional("request", request);
            header.optional("earlier", &(*earlier > 0).then_some(earlier)).field("body", &body)
        }
        Kind::Receipt(body) => header("receipt").field("ignorable", &true).field("body", body),
        // Reached only when a log is copied: the place is kept, so that every other `seq` is.
        Kind::Ignorable => header("passed-over").field("ignorable", &true),
        Kind::Damaged => header("damaged"),
    })
}

fn encode_message(header: Object, entry: &MessageEntry) -> Object {
    let mut header = header
        .field("turn", &entry.turn)
        .field("role", &entry.role)
        .field("dialect", &entry.dialect)
        .optional("ends", &entry.ends)
        .optional("audience", &entry.audience)
        .flag("pinned", entry.pinned)
        .optional("passages", &entry.passages.present())
        .flag("injected", entry.injected)
        .optional("aside", &entry.aside)
        .optional("model", &entry.origin.model)
        .optional("issuer", &entry.origin.issuer)
        .optional("usage", &entry.origin.usage)
        .list("rounds", &entry.origin.rounds)
        .flag("copied", entry.origin.is_copy)
        .optional("stop", &entry.origin.stop)
        .flag("undercounted", entry.origin.is_undercounted)
        .optional("transient", &(entry.origin.transient > 0).then_some(entry.origin.transient))
        .flag("once", entry.origin.is_detour)
        .optional("container", &entry.origin.container.clone().present())
        .optional("basis", &entry.basis)
        .optional("responseId", &entry.response_id)
        .flag("leftOut", entry.left_out);
    if let Some(CallResult { call, outcome, display }) = &entry.result {
        header = header.field("call", call).field("outcome", outcome).optional("display", &display.clone().present());
    }
    header.optional("meta", &entry.meta.clone().present()).field("body", &entry.message)
}

/// A record's fields. The body is found by its place, so a large one is not scanned.
struct Fields<'a> {
    header: Vec<(Cow<'a, str>, Json)>,
    body: Json,
}

impl<'a> Fields<'a> {
    fn of(record: &'a Json) -> Self {
        let mut header = Vec::with_capacity(12);
        let mut entries = record.entries();
        while let Some(key) = entries.key() {
            if key == "body" {
                return Self { header, body: entries.last_value(SEAL_BYTES) };
            }
            header.extend(entries.value().map(|value| (key, value)));
        }
        Self { header, body: Json::NULL }
    }

    fn get(&self, key: &str) -> &Json {
        for (name, value) in &self.header {
            // Comparing lengths first saves a call for nearly every field.
            if name.len() == key.len() && name == key {
                return value;
            }
        }
        const { &Json::NULL }
    }
}

/// Whether `text` is the record of the entry with this `seq` and `id`, by its first bytes alone.
pub fn has_id(text: &str, seq: u64, id: &str) -> bool {
    text.starts_with(&format!("{{\"seq\":{seq},\"id\":{},", id.to_json()))
}

/// Whether `text` may only point at a blob that holds the record, by its last bytes alone.
pub fn is_spilled(text: &str) -> bool {
    let fields = text.get(..text.len().saturating_sub(SEAL_BYTES)).unwrap_or_default();
    fields.trim_end_matches(|digit: char| digit.is_ascii_digit()).ends_with("\"bytes\":")
}

/// Whether `text` points at a blob that holds a change of settings.
pub fn is_spilled_settings(text: &str) -> bool {
    is_spilled(text) && is_intact(text) && Json::trusted(text.into()).get("of").is("settings")
}

pub fn damaged(seq: u64) -> Entry {
    Entry { seq, id: String::new(), time: 0, kind: Kind::Damaged, record: Json::NULL }
}

/// Reads the record that the store holds at `seq`. Only a newer format is an error; damage is an entry.
pub fn decode(seq: u64, text: String) -> Result<Decoded> {
    read(seq, is_intact(&text), text)
}

/// For text that [`encode`] has just sealed.
pub fn decode_own(seq: u64, text: String) -> Result<Decoded> {
    read(seq, true, text)
}

fn read(seq: u64, intact: bool, text: String) -> Result<Decoded> {
    let record = Json::trusted(text);
    // Checked before the checksum, which a newer format may compute differently.
    if let Some(format) = (seq == 1).then(|| record.get("format").as_u64()).flatten().filter(|format| *format > FORMAT)
    {
        return Err(too_new(&format!("is in format {format}, and this release reads format {FORMAT}")));
    }
    let fields = Fields::of(&record);
    if !intact || fields.get("seq").as_u64() != Some(seq) {
        return Ok(Decoded::Entry(damaged(seq)));
    }
    if fields.get("type").is("spilled")
        && let (Some(sha256), Some(bytes)) = (fields.get("sha256").as_string(), fields.get("bytes").as_u64())
    {
        return Ok(Decoded::Spilled { sha256, bytes });
    }
    let Some(kind) = decode_kind(&fields).or(fields.get("ignorable").is_true().then_some(Kind::Ignorable)) else {
        let name = fields.get("type").raw();
        return Err(too_new(&format!("has an entry of type {name} at seq {seq} that this release cannot read")));
    };
    let (id, time) = (fields.get("id").text().into_owned(), fields.get("time").as_u64().unwrap_or_default());
    Ok(Decoded::Entry(Entry { seq, id, time, kind, record }))
}

fn too_new(why: &str) -> Error {
    Error::new(Code::FormatTooNew, format!("The log {why}. Upgrade Turnlog; nothing was changed."))
}

fn decode_kind(fields: &Fields) -> Option<Kind> {
    let body = fields.body.clone();
    let number = |key| fields.get(key).as_u64();
    let string = |key| fields.get(key).as_string();
    Some(match &*fields.get("type").text() {
        "message" => decode_message(fields)?.into(),
        "start" => Kind::Start {
            log_id: string("log")?,
            address: fields.get("address").clone(),
            copies: number("copies").unwrap_or_default(),
        },
        "copy" => Kind::Copy { source: body },
        "ready" => Kind::Ready { source: body },
        "settings" => Kind::Settings { changed: body, differs_at: string("differsAt") },
        "title" => Kind::Title(body.as_string()?),
        "amendment" => Kind::Amendment { target: number("target")?, change: body },
        "compaction" => Kind::Compaction(CompactionEntry { first_kept: number("firstKept")?, payload: body }),
        "mask" => Kind::Mask(body),
        "pin" => Kind::Pin {
            target: number("target")?,
            pinned: fields.get("pinned").as_bool()?,
            passages: Passages::from_json(fields.get("passages")),
        },
        "remedy" => Kind::Remedy(Remedy::from_json(&body)?),
        "admission" => Kind::Admission(AdmissionEntry {
            call: CallRef::from_json(fields.get("call"))?,
            verdict: Verdict::from_json(fields.get("verdict"))?,
            reason: string("reason"),
            input: fields.get("input").clone().present(),
        }),
        "subagent-result" => Kind::SubagentResult(body),
        "delivery" => Kind::Delivery { results: fields.get("results").numbers(), text: body },
        "turn-end" => Kind::TurnEnd(TurnStatus::from_json(fields.get("status"))?),
        "rewind" => decode_rewind(fields, None)?,
        "switch" => {
            let (rewound, switched) = (pairs(fields.get("rewound")), pairs(fields.get("switched")));
            let switch = Switch { version: number("version")?, after: number("after")?, rewound, switched };
            let to = number("to").filter(|to| Some(*to) < number("seq"))?;
            switch.leads_to(to).then_some(())?;
            decode_rewind(fields, Some(Box::new(switch)))?
        }
        "custom" => Kind::Custom { name: string("name")?, data: body },
        "usage" => Bill::from_json(&body)?.into(),
        "redaction" => Kind::Redaction {
            entries: body.get("entries").numbers(),
            with: string("with")?,
            earlier: fields.get("earlier").count(),
            request: body.get("request").as_u64(),
        },
        "receipt" => Kind::Receipt(body),
        "damaged" => Kind::Damaged,
        _ => return None,
    })
}

fn decode_rewind(fields: &Fields, switch: Option<Box<Switch>>) -> Option<Kind> {
    let versions = Versions::read(fields.get("seq").as_u64()?, fields.get("versions"), fields.get("earlier"));
    let restores = Box::new(Branch::from_json(&fields.body));
    Some(Kind::Rewind { to: fields.get("to").as_u64()?, restores, versions: versions.map(Box::new), switch })
}

fn decode_message(fields: &Fields) -> Option<MessageEntry> {
    let result = CallRef::from_json(fields.get("call")).zip(ToolOutcome::from_json(fields.get("outcome")));
    Some(MessageEntry {
        dialect: Dialect::from_json(fields.get("dialect"))?,
        role: Role::from_json(fields.get("role"))?,
        message: fields.body.clone(),
        turn: fields.get("turn").as_u64()?,
        ends: TurnStatus::from_json(fields.get("ends")),
        audience: Audience::from_json(fields.get("audience")),
        pinned: fields.get("pinned").is_true(),
        passages: Passages::from_json(fields.get("passages")),
        injected: fields.get("injected").is_true(),
        meta: fields.get("meta").clone(),
        aside: fields.get("aside").as_u64(),
        origin: Origin {
            model: fields.get("model").as_string(),
            issuer: fields.get("issuer").as_string(),
            prefix: None,
            usage: Usage::from_record(fields.get("usage")),
            rounds: Charge::list(fields.get("rounds")),
            is_copy: fields.get("copied").is_true(),
            stop: Stop::from_json(fields.get("stop")),
            is_undercounted: fields.get("undercounted").is_true(),
            transient: fields.get("transient").as_u64().unwrap_or_default().min(u32::MAX.into()),
            is_detour: fields.get("once").is_true(),
            container: fields.get("container").clone(),
        },
        basis: Basis::from_json(fields.get("basis")),
        response_id: fields.get("responseId").as_string(),
        left_out: fields.get("leftOut").is_true(),
        result: result.map(|(call, outcome)| CallResult { call, outcome, display: fields.get("display").clone() }),
    })
}

impl ToJson for CallRef {
    fn write_json(&self, out: &mut String) {
        [self.seq, self.position as u64].write_json(out);
    }
}

impl CallRef {
    fn from_json(json: &Json) -> Option<Self> {
        let [seq, position] = json.numbers().try_into().ok()?;
        Some(Self { seq, position: position.try_into().ok()? })
    }
}

impl ToJson for Usage {
    fn write_json(&self, out: &mut String) {
        let totals = Object::new().field("input", &self.input).field("output", &self.output);
        let parts = totals.field("cached", &self.cached).field("reasoning", &self.reasoning);
        let [write, long_write] = [self.cache_write, self.cache_write_1h].map(|count| (count > 0).then_some(count));
        parts.optional("cacheWrite", &write).optional("cacheWrite1h", &long_write).write_json(out);
    }
}

impl Usage {
    pub(super) fn from_record(json: &Json) -> Option<Self> {
        let keys = ["input", "output", "cached", "reasoning", "cacheWrite", "cacheWrite1h"];
        let [input, output, cached, reasoning, write, long_write] = json.fields(keys).map(|count| count.as_u64());
        let (cache_write, cache_write_1h) = (write.unwrap_or(0), long_write.unwrap_or(0));
        Some(Self {
            input: input?,
            output: output?,
            cached: cached?,
            reasoning: reasoning?,
            cache_write,
            cache_write_1h,
        })
    }
}

impl ToJson for Basis {
    fn write_json(&self, out: &mut String) {
        let places = Object::new().field("seq", &self.seq).field("last", &self.last);
        places.field("prefix", &hex(self.prefix)).write_json(out);
    }
}

impl Basis {
    pub fn from_json(json: &Json) -> Option<Self> {
        let [seq, last, prefix] = json.fields(["seq", "last", "prefix"]);
        Some(Self { seq: seq.as_u64()?, last: last.as_u64()?, prefix: from_hex(&prefix.as_str()?)? })
    }
}
