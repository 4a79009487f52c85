//! Stubs for old tool output and media, and clips of what is too large. They change what is sent, not the log.

use super::action::{Action, ToolOutput};
use super::options::ToolHints;
use super::pinned::GAP;
use super::selection::Selection;
use super::text::{self, even_share};
use super::transcript::media_name;
use crate::json::{Json, Object};
use crate::model::item::{CallRef, Item};
use crate::model::message::{Call, Media, Message, Part, PartKind, ToolResult};
use crate::model::passage::{Passages, words};
use crate::provider::dialect::{self, Replacement};
use crate::request::size::text_tokens;

/// Below this a stub would save too little to be worth what it hides.
const MASKED_BYTES_MIN: usize = 400;
const CLIPPED_TOKENS_MIN: u64 = 60;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Hide {
    Media,
    MediaAndOutput,
}

/// The item's message as the model is to see it. Its pinned `passages` stay as they are.
pub fn apply(
    item: &Item,
    hide: Option<Hide>,
    clips: &[(CallRef, u64)],
    passages: Option<&Passages>,
    call_of: &dyn Fn(CallRef) -> Option<Call>,
    hints: &ToolHints,
) -> Message {
    let (seq, mut message) = (item.seq, item.message.clone());

    if is_sealed(&message) {
        return message;
    }
    // From the end, since a replacement may change the number of parts after it.
    for (position, part) in item.message.parts.iter().enumerate().rev() {
        let passages = passages.filter(|passages| passages.touches(position));
        if passages.is_some_and(|passages| passages.covers(position)) {
            continue;
        }
        let stub = match (&part.kind, hide) {
            (PartKind::Media(media), Some(_)) => Some(media_stub(media, seq)),
            (PartKind::Result(result), Some(Hide::MediaAndOutput)) if is_long(result) => {
                let call = call_of(CallRef { seq, position });
                let is_exempt = call.as_ref().and_then(|call| hints.get(&call.name)?.mask) == Some(false);
                (!is_exempt).then(|| result_stub(call.as_ref(), result, item, hints))
            }
            _ => None,
        };
        let clip = clips.iter().find(|(place, _)| *place == CallRef { seq, position });
        let replacement = match (stub, &part.kind, clip) {
            (Some(stub), ..) => {
                let words = passages.map(|passages| passages.divide(position, &words(part)).0.join(GAP) + "\n");
                Replacement::Text(words.unwrap_or_default() + &stub)
            }
            (_, PartKind::Call(call), Some((_, tokens))) => Replacement::Input(clip_input(&call.input, *tokens, seq)),
            (.., Some((place, tokens))) => Replacement::Text(match passages {
                Some(passages) => clip_around(passages, part, *place, *tokens),
                None => clip_text(&content(part, seq), *tokens, seq),
            }),
            (_, PartKind::Result(result), _) if hide.is_some() && has_media(result) => {
                Replacement::Text(content(part, seq))
            }
            _ => continue,
        };
        message = dialect::replace(&message, position, replacement);
    }
    message
}

fn has_media(result: &ToolResult) -> bool {
    result.content.iter().any(|part| matches!(part.kind, PartKind::Media(_)))
}

fn is_long(result: &ToolResult) -> bool {
    let sizes = result.content.iter().map(|part| match &part.kind {
        PartKind::Text(text) => text.raw().len(),
        PartKind::Media(_) => MASKED_BYTES_MIN,
        _ => part.raw.raw().len(),
    });
    sizes.sum::<usize>() >= MASKED_BYTES_MIN
}

fn media_stub(media: &Media, seq: u64) -> String {
    format!("[{} removed to save room; it is in entry #{seq}]", media_name(media))
}

/// What a clip of the part would be cut from.
fn content(part: &Part, seq: u64) -> String {
    match &part.kind {
        PartKind::Text(text) => text.text().into_owned(),
        PartKind::Call(call) => call.input.raw().to_owned(),
        PartKind::Result(result) => {
            let inner = result.content.iter().map(|part| match &part.kind {
                PartKind::Media(media) => media_stub(media, seq),
                PartKind::Opaque => part.raw.raw().to_owned(),
                _ => content(part, seq),
            });
            inner.reduce(|all, next| all + "\n" + &next).unwrap_or_default()
        }
        _ => String::new(),
    }
}

fn result_stub(call: Option<&Call>, result: &ToolResult, item: &Item, hints: &ToolHints) -> String {
    let label = call.map_or("a tool".to_owned(), |call| match Action::of(call, hints) {
        Action { is_command: true, label, .. } => format!("{} {label}", text::line(&call.name, 64)),
        Action { label, .. } => label,
    });
    let outcome = ToolOutput::of(result, item.is_error);
    let outcome = if outcome.failed { format!("failed: {}", text::quoted(outcome.cause(), 100)) } else { "ok".into() };
    format!("[Output removed to save room: {} → {outcome}. It is in entry #{}.]", text::shorten(&label, 150), item.seq)
}

/// A signature may cover any block of its message, so such a message is shown whole or not at all.
fn is_sealed(message: &Message) -> bool {
    message.parts.iter().any(|part| match &part.kind {
        PartKind::Reasoning(reasoning) => !reasoning.seal.is_null(),
        PartKind::Summary(_) => true,
        PartKind::Result(_) => false,
        _ => part.raw.entries().any(|(key, value)| {
            let is_envelope = key == "providerOptions" || key == "extra_content";
            key.starts_with("thought") || (is_envelope && value.raw().contains("ignature"))
        }),
    })
}

/// Clips that make `items` smaller by `excess` tokens, if they can: every part above one common size is clipped to it.
/// `excess` and the items' sizes are calibrated, and the clips' sizes are not. None of them counts what is pinned.
pub fn clips(selection: &Selection, items: &[(&Item, u64)], excess: u64) -> Vec<(CallRef, u64)> {
    let (mut parts, mut calibrated) = (Vec::new(), 0);
    for (item, tokens) in items.iter().filter(|(item, _)| !is_sealed(&item.message)) {
        for (position, part) in item.message.parts.iter().enumerate() {
            let place = CallRef { seq: item.seq, position };
            parts.push((place, text_tokens(&content(part, item.seq)).saturating_sub(pinned_tokens(selection, place))));
        }
        calibrated += tokens;
    }
    let total: u64 = parts.iter().map(|(_, size)| size).sum();
    let allowed = (total as f64 * calibrated.saturating_sub(excess) as f64 / calibrated.max(1) as f64) as u64;
    let cap = even_share(parts.iter().map(|(_, size)| *size).collect(), allowed).max(CLIPPED_TOKENS_MIN);
    parts.into_iter().filter(|(_, size)| *size > cap).map(|(place, _)| (place, cap)).collect()
}

fn pinned_tokens(selection: &Selection, CallRef { seq, position }: CallRef) -> u64 {
    let Some(passages) = selection.part_pins.of(seq) else { return 0 };
    if passages.covers(position) {
        return u64::MAX;
    }
    let original = selection.messages.iter().find(|item| item.seq == seq);
    let part = original.and_then(|item| item.message.parts.get(position));
    part.map_or(0, |part| passages.divide(position, &words(part)).0.into_iter().map(text_tokens).sum())
}

/// The part's pinned passages in their places, and as much of the text around them as fits `tokens`.
fn clip_around(passages: &Passages, part: &Part, CallRef { seq, position }: CallRef, tokens: u64) -> String {
    let words = words(part);
    let (pinned, gaps) = passages.divide(position, &words);
    let share = even_share(gaps.iter().map(|gap| text_tokens(gap)).collect(), tokens);
    let mut clipped = String::new();
    for (at, gap) in gaps.into_iter().enumerate() {
        let shorter = clip_text(gap, share, seq);
        clipped += if shorter.len() < gap.len() { &shorter } else { gap };
        clipped += pinned.get(at).unwrap_or(&"");
    }
    if let PartKind::Result(result) = &part.kind {
        clipped
            .extend(result.content.iter().filter_map(Part::media).map(|media| format!("\n{}", media_stub(media, seq))));
    }
    clipped
}

fn clip_text(content: &str, tokens: u64, seq: u64) -> String {
    text::shrink(
        content,
        tokens,
        &format!("\n[… the middle is clipped to save room; all of it is in entry #{seq} …]\n"),
    )
}

/// Keeps the arguments' shape, so that the call still reads as one of its tool's.
fn clip_input(input: &Json, tokens: u64, seq: u64) -> Json {
    if !input.is_object() {
        return Json::of(&clip_text(&input.plain(), tokens, seq));
    }
    let cap = even_share(input.entries().map(|(_, value)| text_tokens(value.raw())).collect(), tokens);
    let fields = input.entries().fold(Object::new(), |object, (key, value)| match text_tokens(value.raw()) {
        size if size <= cap => object.field(&key, &value),
        _ => object.field(&key, &clip_text(&value.plain(), cap, seq)),
    });
    let clipped = fields.json();
    if text_tokens(clipped.raw()) <= 2 * tokens {
        return clipped;
    }
    Object::new().field("clipped", &clip_text(input.raw(), tokens, seq)).json()
}
