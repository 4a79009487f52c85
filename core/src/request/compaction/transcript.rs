//! What a summariser reads: the messages as plain text, with no signed or binary part, in pieces that fit its window.

use std::collections::VecDeque;

use super::text;
use crate::json::floor_boundary;
use crate::model::item::Item;
use crate::model::message::{Media, Part, PartKind};
use crate::request::size::text_tokens;

const RESULT_BYTES: usize = 2400;
const INPUT_BYTES: usize = 1200;
const PROSE_BYTES: usize = 64_000;

/// The newest text that was pushed, up to a limit.
pub struct TranscriptText {
    blocks: VecDeque<(String, u64)>,
    tokens: u64,
    tokens_max: u64,
    /// Older messages were pushed out, or never pushed.
    pub is_partial: bool,
}

impl TranscriptText {
    pub fn new(tokens_max: u64) -> Self {
        Self { blocks: VecDeque::new(), tokens: 0, tokens_max, is_partial: false }
    }

    pub fn is_empty(&self) -> bool {
        self.blocks.is_empty()
    }

    pub fn push(&mut self, item: &Item) {
        let speaker = if item.is_relayed { "sub-agent" } else { item.message.role.as_str() };
        let mut block = String::new();
        for part in &item.message.parts {
            let (label, body) = match &part.kind {
                PartKind::Call(call) => {
                    let input = call.input.plain();
                    (format!("call {}", text::line(&call.name, 80)), excerpt(&input, INPUT_BYTES))
                }
                PartKind::Result(result) => {
                    let label = if result.is_error || item.is_error { "tool error" } else { "tool result" };
                    let content: Vec<_> = result.content.iter().filter_map(words).collect();
                    (label.to_owned(), excerpt(&content.join("\n"), RESULT_BYTES))
                }
                _ => (speaker.to_owned(), excerpt(&words(part).unwrap_or_default(), PROSE_BYTES)),
            };
            if !body.is_empty() || matches!(part.kind, PartKind::Result(_)) {
                block += &format!("[#{} {label}] {body}\n", item.seq);
            }
        }
        if !block.is_empty() {
            let tokens = text_tokens(&block);
            self.tokens += tokens;
            self.blocks.push_back((block, tokens));
            self.keep_newest(self.tokens_max);
        }
    }

    pub fn keep_newest(&mut self, tokens_max: u64) {
        while self.tokens > tokens_max && self.blocks.len() > 1 {
            self.tokens -= self.blocks.pop_front().map_or(0, |(_, tokens)| tokens);
            self.is_partial = true;
        }
    }

    pub fn text(&self) -> String {
        self.blocks.iter().map(|(block, _)| block.as_str()).collect()
    }

    /// Removes the oldest text, up to `tokens`. A message is split only if it is too large by itself.
    pub fn take(&mut self, tokens: u64) -> String {
        let (mut piece, mut left) = (String::new(), tokens);
        while let Some((block, cost)) = self.blocks.pop_front_if(|(_, cost)| *cost <= left) {
            piece += &block;
            left -= cost;
            self.tokens -= cost;
        }
        if piece.is_empty()
            && let Some((block, cost)) = self.blocks.pop_front()
        {
            self.tokens -= cost;
            let mut head = block.as_str();
            while text_tokens(head) > tokens {
                head =
                    floor_boundary(head, (head.len() as u64 * tokens / (text_tokens(head) + tokens / 16 + 1)) as usize);
            }
            self.put_back(format!("[continued] {}", &block[head.len()..]));
            piece = format!("{head}\n");
        }
        piece
    }

    pub fn put_back(&mut self, piece: String) {
        let tokens = text_tokens(&piece);
        self.tokens += tokens;
        self.blocks.push_front((piece, tokens));
    }
}

fn words(part: &Part) -> Option<String> {
    match &part.kind {
        PartKind::Text(text) | PartKind::Summary(text) => text.as_string(),
        PartKind::Media(media) => Some(format!("[{}]", media_name(media))),
        _ => None,
    }
}

pub fn media_name(media: &Media) -> String {
    let kind = if media.mime.is_empty() { "attachment" } else { &media.mime };
    text::line(&format!("{kind} {}", media.name.as_deref().unwrap_or_default()), 120)
}

/// Only a label may start a line with `[#`, so that a tool cannot speak as the user.
fn excerpt(body: &str, bytes: usize) -> String {
    let clipped = match text::ends(body, bytes) {
        Some((head, tail)) => {
            let count = body[head.len()..body.len() - tail.len()].chars().count();
            &format!("{head} […{count} characters…] {tail}")
        }
        None => body,
    };
    text::clean(clipped).trim().replace("\n[#", "\n [#")
}
