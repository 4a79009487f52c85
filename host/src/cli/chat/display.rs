//! What a person sees of a chat.

use anyhow::Result;
use serde::Deserialize;
use turnlog::Session;

use super::options::Recorded;
use crate::cli::compact::Compaction;
use crate::cli::terminal::{self, counted, grouped};
use crate::results;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Stats {
    pub rows: u64,
    pub settings: Recorded,
    tokens: Option<u64>,
    window: Option<u64>,
}

impl Stats {
    pub async fn of(session: &Session) -> Result<Self> {
        Ok(results::read(&session.run_json("stats", "{}").await?)?)
    }

    pub fn gauge(&self, cached: u64) -> String {
        const CELLS: u64 = 10;
        let Some((tokens, window)) = self.tokens.zip(self.window) else { return String::new() };
        let filled = (tokens * CELLS + window / 2) / window.max(1);
        let bar: String = (0..CELLS).map(|cell| if cell < filled { '█' } else { '░' }).collect();
        let cached = if cached > 0 { format!(", {} cached", grouped(cached)) } else { String::new() };
        format!("[{bar} {} of {} tokens{cached}]", grouped(tokens), grouped(window))
    }
}

pub fn event(json: &str) -> Result<()> {
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Event {
        r#type: String,
        text: String,
        clipped: Vec<u64>,
    }
    let Event { r#type, text, clipped } = results::read(json).unwrap_or_default();
    match r#type.as_str() {
        "text" if !text.is_empty() => terminal::print_part(&text)?,
        "compaction-end" => {
            results::read(json).iter().filter(|ended: &&Compaction| ended.status != "skipped").for_each(compaction);
        }
        "mask" if !clipped.is_empty() => {
            let messages = counted(clipped.len() as u64, "message", "messages");
            terminal::note(&format!(
                "[Clipped {messages} to fit the window: the model sees a part, and the thread has it all]"
            ));
        }
        _ => {}
    }
    Ok(())
}

pub fn compaction(compaction: &Compaction) {
    terminal::note(&format!("[{}]", compaction.describe()));
}

/// Says how an answer ended, unless it was as usual, and shows the gauge.
pub fn ending(answer: &str, stats: &Stats) -> Result<()> {
    #[derive(Deserialize)]
    struct Answer {
        text: String,
        stop: String,
        usage: Option<Usage>,
    }
    #[derive(Deserialize)]
    struct Usage {
        #[serde(default)]
        cached: u64,
    }
    let Answer { text, stop, usage } = results::read(answer)?;
    match stop.as_str() {
        "complete" if text.trim().is_empty() => terminal::note("[The model's answer was empty]"),
        "complete" => {}
        "length" => terminal::note("[Cut off at the output limit, which --max-output sets]"),
        "calls" => terminal::note("[The model called a tool, and chat runs none]"),
        "aborted" => terminal::note("[Stopped]"),
        stop => terminal::note(&format!("[The answer ended early: {stop}]")),
    }
    terminal::note(&stats.gauge(usage.map_or(0, |usage| usage.cached)));
    Ok(())
}
