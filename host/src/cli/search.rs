//! `search`.

use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use turnlog::api::{HitRole, SearchHit, SearchResult, SearchSession};

use super::global::Global;
use super::terminal::{self, one_line};

#[derive(clap::Args)]
pub struct Options {
    thread: String,
    /// What to look for
    text: String,
    /// Take the text as words or a question, and give the best hits first
    #[arg(long)]
    ranked: bool,
    /// Only hits with this role
    #[arg(long, value_parser = role_parser())]
    role: Option<HitRole>,
    /// At most this many hits
    #[arg(long, short = 'n', value_name = "N")]
    limit: Option<u32>,
    /// Only entries before this one
    #[arg(long, value_name = "SEQ")]
    before: Option<u64>,
}

fn role_parser() -> impl TypedValueParser<Value = HitRole> {
    PossibleValuesParser::new(HitRole::ALL.iter().map(|role| role.as_str())).try_map(|word| word.parse())
}

pub async fn search(global: &Global, Options { thread, text, ranked, role, limit, before }: Options) -> Result<()> {
    let mut command = SearchSession::new(text).ranked(ranked);
    (command.role, command.limit, command.before) = (role, limit.map(u64::from), before);
    let found = global.session(&global.log().await?, thread).await?.run(command).await?;
    if global.json {
        return terminal::print_json(&found);
    }
    let SearchResult { hits, before, .. } = found;
    let width = hits.iter().map(|hit| hit.seq.to_string().len()).max().unwrap_or(0);
    hits.iter().try_for_each(|SearchHit { seq, excerpt, .. }| {
        terminal::print(&format!("#{seq:<width$}  {}", one_line(excerpt)))
    })?;
    match before {
        Some(seq) => terminal::note(&format!("For older hits, add --before {seq}.")),
        None if hits.is_empty() => terminal::note("No hits."),
        None => {}
    }
    Ok(())
}
