//! A ranked search's text, and what an entry holds of it.
//!
//! Entries fall into tiers, and scores decide only within one. From the top: those that hold every quoted phrase, those
//! that hold the whole text as it was written, and those that hold the one name that it is, in any spelling.

use std::ops::Range;

use super::finder::{Finder, TermSet, byte_at};
use super::index::{Shape, words};
use super::phrase::{Phrase, contains};
use super::plain::Simplifier;
use super::reading::Reading;
use super::score::{Evidence, Rank, Rarity, Voice};
use super::terms::{Term, TermKind, Terms};

const HAS_QUOTED: u8 = 4;
const IS_VERBATIM: u8 = 2;
const HAS_NAME: u8 = 1;
/// What the whole text as it was written is worth where it makes no tier.
const VERBATIM_FACTOR: f32 = 1.3;
const QUOTES: [char; 3] = ['"', '“', '”'];
const NEEDLE_BYTES_MAX: usize = 64;
const NEEDLES_MAX: usize = 8;
/// Fewer plain words may well stand together in a file by chance.
const SENTENCE_WORDS_MIN: usize = 6;

/// How much the text's exact wording counts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Exactness {
    /// An exact match comes first if the text looks pasted, and quoted phrases need only come first.
    Inferred,
    /// An exact match of a whole sentence comes first too, and every hit holds the quoted phrases.
    Strict,
}

/// A phrase, and what the plain form of JSON that holds it must contain.
struct Literal {
    text: String,
    phrase: Phrase,
    needles: Vec<Vec<u8>>,
    /// The query's terms that it is made of. An index finds it by those.
    terms: TermSet,
    /// Those of them after which it goes on.
    continued: TermSet,
}

pub struct Query {
    simplifier: Simplifier,
    pub(super) finder: Finder,
    whole: Literal,
    quoted: Vec<Literal>,
    /// For each [sequel](words::sequel), the terms that have it in a literal.
    sequels: Box<[TermSet; 64]>,
    words: usize,
    is_bare_word: bool,
    puts_verbatim_first: bool,
    needs_quoted: bool,
}

/// An entry's final place, and its best passage.
pub struct Verdict {
    pub rank: Rank,
    pub evidence: Evidence,
    /// It holds the whole text as it was written.
    pub is_verbatim: bool,
    /// Bytes of the text. Empty at its start if it holds nothing of the query.
    pub passage: Range<usize>,
}

impl Query {
    /// `None` if the text has no word to rank by.
    pub fn new(text: &str, exactness: Exactness) -> Option<Self> {
        Some(Self::of(text, exactness)).filter(|query| query.has_terms() || !query.quoted.is_empty())
    }

    /// For [counting](Self::count) as an index does. It takes a text that has no word as one quoted phrase.
    pub fn of_any(text: &str) -> Self {
        let mut query = Self::of(text, Exactness::Inferred);
        if !query.has_terms() && query.quoted.is_empty() {
            query.quoted.push(Literal::new(text.trim(), &[], &mut query.simplifier));
            (query.needs_quoted, query.puts_verbatim_first) = (true, false);
        }
        let Self { simplifier, finder, whole, quoted, sequels, .. } = &mut query;
        for literal in quoted.iter_mut().chain([whole]) {
            words::each(simplifier.plain(&literal.text), &mut |word, after| {
                if let Some(sequel) = words::sequel(after) {
                    let terms = finder.meaning(word).same & literal.terms;
                    literal.continued |= terms;
                    sequels[usize::from(sequel)] |= terms;
                }
            });
        }
        query
    }

    fn of(text: &str, exactness: Exactness) -> Self {
        let (text, mut simplifier) = (text.trim(), Simplifier::new());
        let Terms { list, words } = Terms::of(simplifier.plain(text));
        let pieces: Vec<&str> = text.split(QUOTES).collect();
        let (mut quoted, mut is_all_quoted) = (Vec::new(), true);
        for (place, piece) in pieces.iter().enumerate().filter(|(_, piece)| !piece.trim().is_empty()) {
            if place % 2 == 1 && place + 1 < pieces.len() {
                quoted.push(Literal::quoted(piece, &list, &mut simplifier));
            } else {
                is_all_quoted = false;
            }
        }
        let (is_strict, looks_pasted) = (exactness == Exactness::Strict, looks_pasted(text));
        let is_sentence = text.split_whitespace().count() >= SENTENCE_WORDS_MIN;
        Self {
            whole: Literal::new(text, &list, &mut simplifier),
            puts_verbatim_first: !is_all_quoted && (looks_pasted || (is_strict && is_sentence)),
            is_bare_word: words == 1 && !looks_pasted && text.chars().all(char::is_alphabetic),
            needs_quoted: !quoted.is_empty() && (is_strict || is_all_quoted),
            finder: Finder::new(list),
            simplifier,
            quoted,
            sequels: Box::new([0; 64]),
            words,
        }
    }

    pub fn has_terms(&self) -> bool {
        !self.finder.terms.is_empty()
    }

    /// Whether the order of an entry's words can change its tier.
    pub fn has_literals(&self) -> bool {
        self.puts_verbatim_first || !self.quoted.is_empty()
    }

    pub(super) fn emphasis(&self) -> Vec<f32> {
        self.finder.terms.iter().map(|term| term.weight).collect()
    }

    pub(super) fn tier_min(&self) -> u8 {
        if self.needs_quoted { HAS_QUOTED } else { 0 }
    }

    pub(super) fn is_several_words(&self) -> bool {
        self.words > 1
    }

    /// A quick look at raw JSON. It may see more than the text within holds.
    pub fn skim(&mut self, json: &str, voice: Voice) -> Evidence {
        let plain = self.simplifier.plain(json).as_bytes();
        let mut evidence = Evidence::new(plain.len(), voice);
        self.finder.find(plain, &mut |found| is_structure(plain, found.start, found.end) || evidence.add(found));
        let is_verbatim = self.puts_verbatim_first && self.whole.may_be_in(plain);
        let has_quoted = !self.quoted.is_empty() && self.quoted.iter().all(|literal| literal.may_be_in(plain));
        evidence.tier = self.tier(&evidence, has_quoted, is_verbatim);
        evidence
    }

    /// What `text` really holds. The bytes `speech` of it are a person's or the model's words, and the rest is `voice`.
    pub fn weigh(&mut self, text: &str, speech: Range<usize>, voice: Voice) -> Evidence {
        self.judge(text, speech, voice, &Rarity::new(self.emphasis()), &[]).evidence
    }

    /// The same, with the text's rank among neighbours that hold `context`.
    pub fn judge(
        &mut self,
        text: &str,
        speech: Range<usize>,
        voice: Voice,
        rarity: &Rarity,
        context: &[f32],
    ) -> Verdict {
        let mut plain_length = |end: usize| self.simplifier.plain(&text[..end]).len();
        let speech = plain_length(speech.start)..plain_length(speech.end);
        let plain = self.simplifier.plain(text).as_bytes();
        let mut reading = Reading::new(plain, speech, voice, rarity);
        self.finder.find(plain, &mut |found| reading.add(found));
        let (mut evidence, mut score, passage) = reading.finish(context);
        let find = |literal: &Literal| literal.may_be_in(plain).then(|| literal.phrase.find(text)).flatten();
        let verbatim = find(&self.whole);
        let quoted = self.quoted.iter().map(find).collect::<Option<Vec<_>>>().and_then(|all| all.into_iter().next());
        evidence.tier = self.tier(&evidence, quoted.is_some(), self.puts_verbatim_first && verbatim.is_some());
        // One word may also lie within another, where the passage of a whole one is the better.
        let verbatim = verbatim.filter(|_| !self.is_bare_word || passage.is_empty());
        score *= if verbatim.is_some() { VERBATIM_FACTOR } else { 1.0 };
        let is_verbatim = verbatim.is_some();
        let passage = verbatim.or(quoted).unwrap_or_else(|| {
            let start = self.simplifier.origin(text, passage.start);
            start..self.simplifier.origin(text, passage.end).max(start)
        });
        Verdict { rank: Rank::new(evidence.tier, score), evidence, is_verbatim, passage }
    }

    /// False only if [`count`](Self::count) would find nothing in the text within `json`.
    pub fn may_match(&mut self, json: &str) -> bool {
        let plain = self.simplifier.plain(json).as_bytes();
        if self.finder.terms.is_empty() {
            return self.quoted.iter().all(|literal| literal.may_be_in(plain));
        }
        let mut is_found = false;
        self.finder.find(plain, &mut |_| {
            is_found = true;
            false
        });
        is_found
    }

    /// What `text` holds, by the words that an index would list of it.
    pub fn count(&mut self, text: &str, shape: Shape) -> Evidence {
        let (plain, mut evidence) = (self.simplifier.plain(text), Evidence::new(shape.bytes, shape.voice));
        words::each(plain, &mut |word, after| {
            let meaning = self.finder.meaning(word);
            if meaning.is_some() {
                evidence.add_word(meaning, 1);
                evidence.continued |= meaning.same & self.sequels[usize::from(words::sequel(after).unwrap_or(0))];
            }
        });
        let holds = |literal: &Literal| {
            (self.finder.terms.is_empty() || literal.may_be_among(&evidence))
                && literal.may_be_in(plain.as_bytes())
                && literal.phrase.find(text).is_some()
        };
        let has_quoted = !self.quoted.is_empty() && self.quoted.iter().all(holds);
        let is_verbatim = self.puts_verbatim_first && holds(&self.whole);
        evidence.tier = self.tier(&evidence, has_quoted, is_verbatim);
        evidence
    }

    #[inline(always)]
    pub(super) fn continued_by(&self, sequel: u8) -> TermSet {
        self.sequels[usize::from(sequel)]
    }

    /// Whether only the text of an entry with these terms can tell its tier.
    pub fn may_hold_literal(&self, evidence: &Evidence) -> bool {
        evidence.terms != 0 && self.hoped_tier(evidence) > HAS_NAME
    }

    /// With the highest tier that an entry with these terms can have.
    pub fn with_hoped_tier(&self, mut evidence: Evidence) -> Evidence {
        evidence.tier = if evidence.terms == 0 { 0 } else { self.hoped_tier(&evidence) };
        evidence
    }

    fn hoped_tier(&self, evidence: &Evidence) -> u8 {
        let has_quoted = !self.quoted.is_empty() && self.quoted.iter().all(|literal| literal.may_be_among(evidence));
        self.tier(evidence, has_quoted, self.puts_verbatim_first && self.whole.may_be_among(evidence))
    }

    fn is_one_name(&self) -> bool {
        self.words == 1 && self.finder.terms.first().is_some_and(|term| term.kind == TermKind::Name)
    }

    fn tier(&self, evidence: &Evidence, has_quoted: bool, is_verbatim: bool) -> u8 {
        let has_name = evidence.terms & 1 != 0 && self.is_one_name();
        u8::from(has_quoted) * HAS_QUOTED + u8::from(is_verbatim) * IS_VERBATIM + u8::from(has_name) * HAS_NAME
    }
}

impl Verdict {
    /// Whether a skim that gave `guess` was right that the entry matches, and about its tier.
    pub fn confirms(&self, guess: &Evidence) -> bool {
        self.evidence.tier >= guess.tier && self.evidence.matches() == guess.matches()
    }

    pub fn is_speech(&self) -> bool {
        self.evidence.voice == Voice::Speech
    }

    /// Whether the entry lacks a phrase that `query` needs.
    pub fn is_ruled_out(&self, query: &Query) -> bool {
        self.evidence.tier < query.tier_min()
    }
}

impl Literal {
    fn new(text: &str, all: &[Term], simplifier: &mut Simplifier) -> Self {
        // The pieces of a name are not among them: in another case, it may not come apart in the same way.
        let own = Terms::of(simplifier.plain(text)).list;
        let is_own = |place: &usize| own.iter().any(|term| term.weight >= 1.0 && term.stem == all[*place].stem);
        let terms = (0..all.len()).filter(is_own).map(|place| 1 << place).sum();
        // Some encoder or other escapes each of these.
        let is_escaped = |byte: &u8| matches!(byte, ..b' ' | b'"' | b'\\' | b'/');
        let runs = simplifier.plain(text).as_bytes().split(is_escaped).flat_map(|run| run.chunks(NEEDLE_BYTES_MAX));
        Self {
            needles: runs.take(NEEDLES_MAX).map(<[u8]>::to_vec).collect(),
            text: text.into(),
            phrase: Phrase::new(text),
            terms,
            continued: 0,
        }
    }

    /// A phrase is often copied from an excerpt, which has one space for any line break.
    fn quoted(text: &str, all: &[Term], simplifier: &mut Simplifier) -> Self {
        let words = text.replace(|character: char| character.is_whitespace() || "'’".contains(character), "\n");
        Self { phrase: Phrase::loose(text), ..Self::new(&words, all, simplifier) }
    }

    fn may_be_among(&self, evidence: &Evidence) -> bool {
        evidence.terms != 0
            && evidence.terms & self.terms == self.terms
            && evidence.continued & self.continued == self.continued
    }

    fn may_be_in(&self, plain: &[u8]) -> bool {
        self.needles.iter().all(|needle| contains(plain, needle))
    }
}

/// Whether the text has what prose does not: digits, symbols, or a capital within a word.
fn looks_pasted(text: &str) -> bool {
    let bytes = text.trim_end_matches(['.', '?', '!']).as_bytes();
    (0..bytes.len()).any(|at| match bytes[at] {
        b'A'..=b'Z' => at > 0 && bytes[at - 1].is_ascii_alphabetic(),
        b'a'..=b'z' | b' ' | b',' | b'\'' | 0x80.. => false,
        _ => true,
    })
}

/// Whether the word from `start` to `end` of raw JSON is in a key, or in the value of a `type` or a `role`.
fn is_structure(json: &[u8], mut start: usize, mut end: usize) -> bool {
    const KEY_BYTES_MAX: usize = 32;
    let is_in_key = |byte| matches!(byte, b'a'..=b'z' | b'A'..=b'Z' | b'_' | b'-');
    let (least, most) = (start.saturating_sub(KEY_BYTES_MAX), end + KEY_BYTES_MAX);
    while end < most && is_in_key(byte_at(json, end)) {
        end += 1;
    }
    if byte_at(json, end) != b'"' {
        return false;
    }
    while start > least && is_in_key(json[start - 1]) {
        start -= 1;
    }
    byte_at(json, end + 1) == b':' || json[..start].ends_with(br#""type":""#) || json[..start].ends_with(br#""role":""#)
}
