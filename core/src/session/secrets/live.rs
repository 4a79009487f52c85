//! Screens an answer that comes piece by piece, by holding back whatever may be the start of a secret.

use super::Screen;
use crate::json::Json;
use crate::secrets;

/// What of `events` may be stored now. `held` is the event with the text that is held back, or `null`.
pub fn settled(screen: &Screen, held: &mut Json, events: &[Json]) -> Vec<Json> {
    let has_text = |event: &Json| event.get("text").is_string();
    // Nothing tells where a secret of the caller's own function could begin or end.
    if !matches!(screen, Screen::Rules) {
        return events.iter().filter(|event| !has_text(event)).cloned().collect();
    }
    if events.is_empty() {
        return Vec::new();
    }
    let events: Vec<_> = std::mem::take(held).present().into_iter().chain(events.iter().cloned()).collect();
    let mut runs = events.chunk_by(|left, right| has_text(left) && left.get("type") == right.get("type")).peekable();
    let mut settled = Vec::new();
    while let Some(run) = runs.next() {
        if !has_text(&run[0]) {
            settled.push(run[0].clone());
            continue;
        }
        let mut text = String::new();
        run.iter().for_each(|event| text += &event.get("text").text());
        if runs.peek().is_none() {
            *held = run[0].with("text", &text.split_off(secrets::settled_bytes(&text)));
        }
        settled.push(run[0].with("text", &secrets::replace(&text).unwrap_or(text)));
    }
    settled
}
