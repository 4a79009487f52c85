//! What is pinned of a message that is not pinned whole.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use crate::json::{Json, Object, ToJson};
use crate::model::message::{Message, Part, PartKind};

/// The `end` of a passage that runs to the end of its part.
const OPEN: u32 = u32::MAX;

/// A stretch of one part's [`words`], in bytes. A whole part is a passage too, whether it has words or not.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Passage {
    pub part: usize,
    start: u32,
    end: u32,
}

/// Passages of one message, in order. No two touch.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Passages(Vec<Passage>);

/// The passages of each message that is pinned in part, by its `seq`.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct PartPins(Vec<(u64, Passages)>);

/// A pinned part of a message, or a pinned passage of one.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct PinnedPart {
    /// The message.
    pub seq: u64,
    /// The part's place in it, from 0.
    pub part: usize,
    /// The passage. Absent if the whole part is pinned.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
}

/// The text in which a passage may lie: that of a text part or of a tool's result.
pub fn words(part: &Part) -> Cow<'_, str> {
    match &part.kind {
        PartKind::Text(text) => text.text(),
        PartKind::Result(result) => result.text().into(),
        _ => "".into(),
    }
}

/// An imported log may hold any offsets, so they are moved to where a character begins.
fn slice(words: &str, start: u32, end: u32) -> &str {
    &words[words.floor_char_boundary(start as usize)..words.floor_char_boundary(end as usize)]
}

impl Passage {
    pub fn whole(part: usize) -> Self {
        Self { part, start: 0, end: OPEN }
    }

    /// Each place at which `message` has `text`.
    pub fn occurrences(message: &Message, text: &str) -> impl Iterator<Item = Self> {
        message.parts.iter().enumerate().flat_map(move |(position, part)| {
            let (words, is_all_words) = (words(part), matches!(part.kind, PartKind::Text(_)));
            let found = words.match_indices(text).map(|(start, _)| {
                let end = start + text.len();
                let end = if is_all_words && end == words.len() { OPEN } else { end as u32 };
                Self { part: position, start: start as u32, end }
            });
            found.collect::<Vec<_>>()
        })
    }

    pub fn is_whole(&self) -> bool {
        *self == Self::whole(self.part)
    }

    fn overlaps(&self, other: &Self) -> bool {
        self.part == other.part && self.start < other.end && other.start < self.end
    }
}

impl Passages {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &Passage> {
        self.0.iter()
    }

    pub fn add(&mut self, mut new: Passage) {
        self.0.retain(|own| {
            let touches = own.part == new.part && own.start <= new.end && new.start <= own.end;
            if touches {
                (new.start, new.end) = (new.start.min(own.start), new.end.max(own.end));
            }
            !touches
        });
        self.0.insert(self.0.partition_point(|own| *own < new), new);
    }

    /// Takes `gone` out. What that leaves of a passage of `message` goes too, if it is blank.
    pub fn remove(&mut self, gone: Passage, message: &Message) {
        let words = message.parts.get(gone.part).map(words).unwrap_or_default();
        let has_words =
            |left: &Passage| left.start < left.end && !slice(&words, left.start, left.end).trim().is_empty();
        for own in std::mem::take(&mut self.0) {
            if own.overlaps(&gone) {
                let sides = [Passage { end: gone.start, ..own }, Passage { start: gone.end, ..own }];
                self.0.extend(sides.into_iter().filter(has_words));
            } else {
                self.0.push(own);
            }
        }
    }

    pub fn overlaps(&self, other: &Passage) -> bool {
        self.iter().any(|own| own.overlaps(other))
    }

    /// Whether any of the part is pinned.
    pub fn touches(&self, part: usize) -> bool {
        self.overlaps(&Passage::whole(part))
    }

    /// Whether all of the part is pinned.
    pub fn covers(&self, part: usize) -> bool {
        self.0.contains(&Passage::whole(part))
    }

    /// A part's `words` as its pinned stretches, and the gaps before, between and after those.
    pub fn divide<'a>(&self, part: usize, words: &'a str) -> (Vec<&'a str>, Vec<&'a str>) {
        let (mut pinned, mut gaps, mut from) = (Vec::new(), Vec::new(), 0);
        for passage in self.iter().filter(|passage| passage.part == part) {
            gaps.push(slice(words, from, passage.start));
            pinned.push(slice(words, passage.start, passage.end));
            from = passage.end;
        }
        gaps.push(slice(words, from, OPEN));
        (pinned, gaps)
    }

    /// Each passage with its words in `message`.
    pub fn texts(&self, message: &Message) -> Vec<(Passage, String)> {
        let mut texts = Vec::new();
        for of_part in self.0.chunk_by(|left, right| left.part == right.part) {
            let words = message.parts.get(of_part[0].part).map(words).unwrap_or_default();
            texts.extend(of_part.iter().map(|own| (*own, slice(&words, own.start, own.end).to_owned())));
        }
        texts
    }

    /// The same passages in `new`, which is `old` after `edit`. One that cannot be found there pins its whole part.
    pub fn moved(&self, old: &Message, new: &Message, edit: &mut dyn FnMut(&str) -> Option<String>) -> Self {
        let moved = |(own, text): (Passage, String)| {
            let text = edit(&text).unwrap_or(text);
            let found = Passage::occurrences(new, &text).filter(|other| other.part == own.part && !own.is_whole());
            let nearest = (!text.is_empty()).then(|| found.min_by_key(|other| other.start.abs_diff(own.start)));
            nearest.flatten().unwrap_or(Passage::whole(own.part))
        };
        self.texts(old).into_iter().map(moved).collect()
    }

    /// As a caller is told of them. `message` is the one at `seq`.
    pub fn describe(&self, seq: u64, message: &Message) -> Vec<PinnedPart> {
        let described =
            |(own, text): (Passage, _)| PinnedPart { seq, part: own.part, text: (!own.is_whole()).then_some(text) };
        self.texts(message).into_iter().map(described).collect()
    }

    /// There are none if any cannot be read, so that the whole message is pinned, which loses nothing.
    pub fn from_json(json: &Json) -> Self {
        let read = |item: Json| {
            let (part, start, end) = match item.numbers()[..] {
                [part] => (part, 0, OPEN.into()),
                [part, start] => (part, start, OPEN.into()),
                [part, start, end] => (part, start, end),
                _ => return None,
            };
            let passage =
                Passage { part: part.try_into().ok()?, start: start.try_into().ok()?, end: end.try_into().ok()? };
            (start < end).then_some(passage)
        };
        json.items().map(read).collect::<Option<_>>().unwrap_or_default()
    }

    /// `None` in place of an empty list.
    pub fn present(&self) -> Option<&Self> {
        (!self.is_empty()).then_some(self)
    }
}

impl FromIterator<Passage> for Passages {
    fn from_iter<T: IntoIterator<Item = Passage>>(all: T) -> Self {
        let mut passages = Self::default();
        all.into_iter().for_each(|passage| passages.add(passage));
        passages
    }
}

impl ToJson for Passage {
    fn write_json(&self, out: &mut String) {
        let count = if self.end == OPEN { 1 + usize::from(self.start > 0) } else { 3 };
        [self.part as u64, self.start.into(), self.end.into()][..count].write_json(out);
    }
}

impl ToJson for Passages {
    fn write_json(&self, out: &mut String) {
        self.0.write_json(out);
    }
}

impl PartPins {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = &(u64, Passages)> {
        self.0.iter()
    }

    pub fn of(&self, seq: u64) -> Option<&Passages> {
        self.0.iter().find(|(own, _)| *own == seq).map(|(_, passages)| passages)
    }

    pub fn set(&mut self, seq: u64, passages: &Passages) {
        self.0.retain(|(own, _)| *own != seq);
        if !passages.is_empty() {
            self.0.insert(self.0.partition_point(|(own, _)| *own < seq), (seq, passages.clone()));
        }
    }

    pub fn from_json(json: &Json) -> Self {
        let mut pins = Self::default();
        for (seq, passages) in json.entries() {
            if let Ok(seq) = seq.parse() {
                pins.set(seq, &Passages::from_json(&passages));
            }
        }
        pins
    }
}

impl ToJson for PartPins {
    fn write_json(&self, out: &mut String) {
        self.iter()
            .fold(Object::new(), |object, (seq, passages)| object.field(&seq.to_string(), passages))
            .write_json(out);
    }
}
