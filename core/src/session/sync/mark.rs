//! What a message is known by. No client gives one back in the bytes that it was given.

use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::error::Result;
use crate::json::{Json, ToJson, floor_boundary};
use crate::model::dialect::Dialect;
use crate::model::hash::hash;
use crate::model::message::{Call, Message, Part, PartKind, Role};
use crate::provider::dialect;
use crate::request::harness::{additions, without_additions};
use crate::session::reconcile::likeness::name_of;

const MULTIPLIER: u64 = 0x9e37_79b9_7f4a_7c15;
/// A client that shortens a result keeps at least this much of its start.
const RESULT_HEAD_BYTES: usize = 24;
/// What a client writes where it has cut a result. The first two may stand anywhere, the others near an end.
const CUT_WORDS: [&str; 10] = ["truncat", "omitted", "clear", "mask", "remov", "prun", "elid", "compact", "…", "..."];
/// A shorter id may be a mere count, as `call_0` is. So is one with a colon, as `functions.read:0` is.
const UNIQUE_ID_BYTES_MIN: usize = 16;
const NOTE_BYTES_MAX: usize = 200;

/// A hash of text that is the same however the text is cut into parts and messages, and whatever its white space.
/// Logs hold it, so it never changes.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Words {
    pub hash: u64,
    pub bytes: u32,
}

impl Words {
    fn of(text: &str) -> Self {
        text.bytes().filter(|byte| !byte.is_ascii_whitespace()).fold(Self::default(), |words, byte| Self {
            hash: words.hash.wrapping_add(byte.into()).wrapping_mul(MULTIPLIER),
            bytes: words.bytes + 1,
        })
    }

    /// One word that stands for a value.
    pub fn atom(hash: u64) -> Self {
        Self { hash, bytes: 1 }
    }

    pub fn then(self, next: Self) -> Self {
        let hash = self.hash.wrapping_mul(MULTIPLIER.wrapping_pow(next.bytes)).wrapping_add(next.hash);
        Self { hash, bytes: self.bytes.wrapping_add(next.bytes) }
    }

    pub fn is_empty(self) -> bool {
        self.bytes == 0
    }
}

/// How a message of the log may differ from a client's copy.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Source {
    Client,
    /// The engine wrote it, so no client need have it.
    Engine,
    /// Like `Engine`. It holds the harness's context, which has changed since the conversation began.
    NewContext,
    /// A response that broke off, which a client may keep or drop.
    Broken,
    /// The client still has the text that was erased from it.
    Redacted,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Mark {
    /// 0 if it is no entry.
    pub seq: u64,
    pub role: Role,
    pub source: Source,
    /// What the user or the model said or showed, without what the harness added.
    pub words: Words,
    /// The name and the arguments of each call.
    pub calls: Words,
    pub call_ids: Words,
    /// What the harness added to a user's message. The hashes of several messages add up.
    pub context: u64,
    /// All that it says, white space and results included.
    pub whole: u64,
    /// The length of its results, and a hash of how they begin. 0 if it has none.
    pub result_bytes: u64,
    pub result_head: u64,
    /// A hash of all of its results.
    pub results: u64,
    /// One of them says that it is not whole.
    pub says_cut: bool,
    /// What the harness added to its results.
    pub reminders: u64,
    /// One of its calls has an id that no other conversation has.
    pub has_unique_id: bool,
    /// The log has it from the provider, and not from a client's history.
    pub is_response: bool,
}

impl Mark {
    pub fn read(dialect: Dialect, raw: &Json) -> Result<Self> {
        dialect::parse(dialect, raw).map(|message| Self::of(&message))
    }

    pub fn of(message: &Message) -> Self {
        let mut mark = Self::blank(message.role);
        message.parts.iter().for_each(|part| mark.add(part));
        mark
    }

    fn blank(role: Role) -> Self {
        Self {
            seq: 0,
            role,
            source: Source::Client,
            words: Words::default(),
            calls: Words::default(),
            call_ids: Words::default(),
            context: 0,
            whole: 0,
            result_bytes: 0,
            result_head: 0,
            results: 0,
            says_cut: false,
            reminders: 0,
            has_unique_id: false,
            is_response: false,
        }
    }

    fn add(&mut self, part: &Part) {
        match &part.kind {
            PartKind::Text(text) => self.add_text(&text.text()),
            PartKind::Media(media) => {
                let name = name_of(media);
                self.words = self.words.then(Words::of(&name));
                self.note(&name);
            }
            PartKind::Call(call) => {
                self.calls = self.calls.then(Words::atom(sense_of_call(call)));
                self.call_ids = self.call_ids.then(Words::of(&call.id));
                self.has_unique_id |= call.id.len() >= UNIQUE_ID_BYTES_MIN && !call.id.contains(':');
            }
            PartKind::Result(result) => {
                let text = result.text();
                self.reminders = self.reminders.wrapping_add(hash_of_additions(&text));
                let text = without_additions(text);
                if !self.has_results() {
                    self.result_head = hash(floor_boundary(text.trim(), RESULT_HEAD_BYTES));
                }
                self.result_bytes += text.len() as u64 + 1;
                self.says_cut |= says_cut(&text);
                let media = result.content.iter().filter_map(Part::media).map(name_of);
                for piece in std::iter::once(text).chain(media) {
                    self.results = self.results.wrapping_add(hash(piece.trim()));
                    self.note(&piece);
                }
            }
            // Clients drop what only the provider can read of its own replies.
            PartKind::Opaque if self.role != Role::Assistant => {
                let content = part.raw.retain(|key| !matches!(key, "id" | "status" | "cache_control"));
                self.whole = self.whole.wrapping_add(sense_of(&content));
            }
            PartKind::Opaque | PartKind::Reasoning(_) | PartKind::Summary(_) => {}
        }
    }

    fn add_text(&mut self, text: &str) {
        self.note(text);
        let own = match self.role {
            Role::System => return,
            // Hosts of open models put the reasoning into the text, and some clients take it out.
            Role::Assistant => {
                let thought = text.trim_start().strip_prefix("<think>").and_then(|rest| rest.split_once("</think>"));
                Words::of(thought.map_or(text, |(_, answer)| answer))
            }
            Role::User | Role::Tool => {
                self.context = self.context.wrapping_add(hash_of_additions(text));
                Words::of(&without_additions(text.into()))
            }
        };
        self.words = self.words.then(own);
    }

    fn note(&mut self, text: &str) {
        if !text.trim().is_empty() {
            self.whole = xxh3_64_with_seed(text.trim().as_bytes(), self.whole);
        }
    }

    pub fn has_results(&self) -> bool {
        self.result_bytes > 0
    }

    /// Whether `given` has its results, less a good part of them.
    pub fn is_longer_than(&self, given: &Self) -> bool {
        given.has_results() && self.words == given.words && given.result_bytes <= self.result_bytes / 4 * 3
    }

    pub fn is_same_as(&self, other: &Self) -> bool {
        (self.whole, self.reminders) == (other.whole, other.reminders)
    }

    /// Whether it is the model's, and has words or calls.
    pub fn replies(&self) -> bool {
        self.role == Role::Assistant && !(self.words.is_empty() && self.calls.is_empty())
    }

    pub fn is_engines(&self) -> bool {
        matches!(self.source, Source::Engine | Source::NewContext)
    }

    /// Reads what [`ToJson`] wrote.
    pub fn from_json(json: &Json) -> Option<Self> {
        let [words, words_bytes, calls, calls_bytes, ids, ids_bytes, context, whole, result_bytes, result_head] =
            json.numbers().try_into().ok()?;
        let [words, calls, call_ids] = [(words, words_bytes), (calls, calls_bytes), (ids, ids_bytes)]
            .map(|(hash, bytes)| Words { hash, bytes: bytes as u32 });
        let blank = Self::blank(Role::from_json(&json.first_item())?);
        Some(Self { words, calls, call_ids, context, whole, result_bytes, result_head, ..blank })
    }
}

/// Its role, and then its numbers.
impl ToJson for Mark {
    fn write_json(&self, out: &mut String) {
        let Self { role, words, calls, call_ids, context, whole, result_bytes, result_head, .. } = self;
        let fields: [&dyn ToJson; 11] = [
            role,
            &words.hash,
            &words.bytes,
            &calls.hash,
            &calls.bytes,
            &call_ids.hash,
            &call_ids.bytes,
            context,
            whole,
            result_bytes,
            result_head,
        ];
        fields.as_slice().write_json(out);
    }
}

fn hash_of_additions(text: &str) -> u64 {
    additions(text).iter().map(|added| hash(added.text)).fold(0, u64::wrapping_add)
}

fn says_cut(result: &str) -> bool {
    let text = result.to_ascii_lowercase();
    let tail = &text[floor_boundary(&text, text.len().saturating_sub(NOTE_BYTES_MAX)).len()..];
    let is_near_end = |word: &&str| floor_boundary(&text, NOTE_BYTES_MAX).contains(word) || tail.contains(word);
    CUT_WORDS[..2].iter().any(|word| text.contains(word)) || CUT_WORDS.iter().any(is_near_end)
}

fn sense_of_call(call: &Call) -> u64 {
    let is_blank = call.input.is_null() || call.input.as_str().is_some_and(|text| text.trim().is_empty());
    xxh3_64_with_seed(call.name.as_bytes(), if is_blank { 0 } else { sense_of(&call.input) })
}

/// The same for values that are equal once parsed, whatever the order of their keys. 0 for an empty object.
fn sense_of(value: &Json) -> u64 {
    if value.is_object() {
        let fields = value.entries().map(|(key, value)| xxh3_64_with_seed(key.as_bytes(), sense_of(&value)));
        fields.fold(0, u64::wrapping_add)
    } else if value.is_array() {
        value.items().fold(1, |before, item| xxh3_64_with_seed(&sense_of(&item).to_le_bytes(), before))
    } else if let Some(text) = value.as_str() {
        xxh3_64_with_seed(without_change_of_folder(&text).as_bytes(), 2)
    } else {
        value.as_f64().map_or_else(|| hash(value.raw()), f64::to_bits)
    }
}

/// One harness takes `cd FOLDER &&` off the commands that the model wrote.
fn without_change_of_folder(command: &str) -> &str {
    let split = command.strip_prefix("cd ").and_then(|rest| rest.split_once(" && "));
    split.filter(|(folder, _)| !folder.contains('\n')).map_or(command, |(_, rest)| rest)
}
