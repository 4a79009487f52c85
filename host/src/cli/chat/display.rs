//! What a person sees of a chat.

use anyhow::Result;
use turnlog::Event;
use turnlog::api::{CompactionResult, Stats, Stop};

use crate::cli::compact::describe;
use crate::cli::terminal::{self, counted, grouped};

/// How full the window is.
pub fn gauge(stats: &Stats, cached_tokens: u64) -> String {
    const CELLS: u64 = 10;
    let Some((tokens, window)) = stats.tokens.zip(stats.window) else { return String::new() };
    let filled = (tokens * CELLS + window / 2) / window.max(1);
    let bar: String = (0..CELLS).map(|cell| if cell < filled { '█' } else { '░' }).collect();
    let cached = if cached_tokens > 0 { format!(", {} cached", grouped(cached_tokens)) } else { String::new() };
    format!("[{bar} {} of {} tokens{cached}]", grouped(tokens), grouped(window))
}

pub fn event(event: &Event) -> Result<()> {
    match event {
        Event::Text(piece) if !piece.text.is_empty() => terminal::print_part(&piece.text)?,
        Event::CompactionEnd(CompactionResult::Skipped { .. }) => {}
        Event::CompactionEnd(result) => compaction(result),
        Event::Mask(mask) if !mask.clipped.is_empty() => {
            let messages = counted(mask.clipped.len() as u64, "message", "messages");
            terminal::note(&format!(
                "[Clipped {messages} to fit the window: the model sees a part, and the thread has it all]"
            ));
        }
        _ => {}
    }
    Ok(())
}

pub fn compaction(result: &CompactionResult) {
    terminal::note(&format!("[{}]", describe(result)));
}

/// Says how an answer ended, unless it was as usual.
pub fn ending(text: &str, stop: Stop) {
    match stop {
        Stop::Complete if text.trim().is_empty() => terminal::note("[The model's answer was empty]"),
        Stop::Complete => {}
        Stop::Length => terminal::note("[Cut off at the output limit, which --max-output sets]"),
        Stop::Calls => terminal::note("[The model called a tool, and chat runs none]"),
        Stop::Aborted => terminal::note("[Stopped]"),
        stop => terminal::note(&format!("[The answer ended early: {stop}]")),
    }
}
