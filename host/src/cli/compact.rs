//! `compact`, and a compaction in words.

use anyhow::Result;
use turnlog::api::{Compact, CompactionResult, CompactionSource};

use super::Exit;
use super::endpoints::SummaryOptions;
use super::global::Global;
use super::terminal::{self, grouped};

#[derive(clap::Args)]
pub struct Options {
    thread: String,
    /// What a model's summary should attend to
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    instructions: Option<String>,
    #[command(flatten)]
    summarizer: SummaryOptions,
}

pub async fn compact(global: &Global, Options { thread, instructions, summarizer }: Options) -> Result<Exit> {
    let session = global.session(&summarizer.apply_to(global.log().await?).await?, thread).await?;
    let mut command = Compact::default();
    command.instructions = instructions;
    let result = session.run(command).await;
    session.close().await;
    let result = result?;
    if global.json { terminal::print_json(&result) } else { terminal::print(&format!("{}.", describe(&result))) }?;
    Ok(if matches!(result, CompactionResult::Failed { .. }) { Exit::Failed } else { Exit::Done })
}

pub fn describe(result: &CompactionResult) -> String {
    match result {
        CompactionResult::Applied(done) | CompactionResult::Fallback(done) => {
            let means = if done.source == CompactionSource::Model { "a model's summary" } else { "a local digest" };
            format!("Compacted {} tokens to {}, with {means}", grouped(done.tokens_before), grouped(done.tokens_after))
        }
        CompactionResult::Skipped { reason, .. } | CompactionResult::Failed { reason, .. } => {
            let why = match reason.as_str() {
                "no_progress" => "a summary would not make the context smaller",
                "superseded" => "another writer compacted it first",
                "rewound" => "the thread was rewound meanwhile",
                other => other,
            };
            format!("Not compacted: {why}")
        }
        _ => "Not compacted".into(),
    }
}
