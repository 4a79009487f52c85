//! `compact`, and a compaction in words.

use anyhow::Result;
use serde::Deserialize;

use super::Exit;
use super::endpoints::Summarizer;
use super::global::Global;
use super::terminal::{self, grouped};
use crate::args::Args;
use crate::results;

#[derive(clap::Args)]
pub struct Options {
    thread: String,
    /// What a model's summary should attend to
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    instructions: Option<String>,
    #[command(flatten)]
    summarizer: Summarizer,
}

pub async fn compact(global: &Global, Options { thread, instructions, summarizer }: Options) -> Result<Exit> {
    let session = global.session(&summarizer.apply_to(global.log().await?).await?, thread).await?;
    let done = session.run_json("compact", Args::new().optional("instructions", instructions).text()).await;
    session.close().await;
    let json = done?;
    let compaction: Compaction = results::read(&json)?;
    if global.json { terminal::print_json(&json) } else { terminal::print(&format!("{}.", compaction.describe())) }?;
    Ok(if compaction.status == "failed" { Exit::Failed } else { Exit::Done })
}

/// The result of `compact`, or the event that ends a compaction.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Compaction {
    pub status: String,
    source: Option<String>,
    reason: Option<String>,
    tokens_before: Option<u64>,
    tokens_after: Option<u64>,
}

impl Compaction {
    pub fn describe(&self) -> String {
        if let Some((before, after)) = self.tokens_before.zip(self.tokens_after) {
            let means = if self.source.as_deref() == Some("model") { "a model's summary" } else { "a local digest" };
            return format!("Compacted {} tokens to {}, with {means}", grouped(before), grouped(after));
        }
        let why = match self.reason.as_deref().unwrap_or(&self.status) {
            "no_progress" => "a summary would not make the context smaller",
            "superseded" => "another writer compacted it first",
            "rewound" => "the thread was rewound meanwhile",
            other => other,
        };
        format!("Not compacted: {why}")
    }
}
