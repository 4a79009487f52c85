//! `search`.

use anyhow::Result;
use serde::Deserialize;

use super::global::Global;
use super::terminal::{self, one_line};
use crate::args::Args;
use crate::results;

#[derive(clap::Args)]
pub struct Options {
    thread: String,
    /// What to look for
    text: String,
    /// At most this many hits
    #[arg(long, short = 'n', value_name = "N")]
    limit: Option<u32>,
    /// Only entries before this one
    #[arg(long, value_name = "SEQ")]
    before: Option<u64>,
}

pub async fn search(global: &Global, Options { thread, text, limit, before }: Options) -> Result<()> {
    #[derive(Deserialize)]
    struct Found {
        hits: Vec<Hit>,
        before: Option<u64>,
    }
    #[derive(Deserialize)]
    struct Hit {
        seq: u64,
        excerpt: String,
    }
    let args = Args::new().field("text", text).optional("limit", limit).optional("before", before);
    let json = global.session(&global.log().await?, thread).await?.run_json("search", args.text()).await?;
    if global.json {
        return terminal::print_json(&json);
    }
    let Found { hits, before } = results::read(&json)?;
    let width = hits.iter().map(|hit| hit.seq.to_string().len()).max().unwrap_or(0);
    hits.iter()
        .try_for_each(|Hit { seq, excerpt }| terminal::print(&format!("#{seq:<width$}  {}", one_line(excerpt))))?;
    match before {
        Some(seq) => terminal::note(&format!("For older hits, add --before {seq}.")),
        None if hits.is_empty() => terminal::note("No hits."),
        None => {}
    }
    Ok(())
}
