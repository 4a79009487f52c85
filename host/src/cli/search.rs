//! `search` and `reindex`.

use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use turnlog::api::{HitRole, SearchHit, SearchResult, SearchSession, SearchTenant, TenantHit};

use super::errors::usage;
use super::global::Global;
use super::terminal::{self, counted, one_line};

#[derive(clap::Args)]
pub struct Options {
    /// The session. Given alone, it is what to look for in all of the tenant's sessions, best first
    #[arg(value_name = "THREAD|TEXT")]
    thread_or_text: String,
    /// What to look for in that session
    text: Option<String>,
    /// Take the text as words or a question, and give the best hits first
    #[arg(long)]
    ranked: bool,
    /// Only hits with this role, in one session
    #[arg(long, value_parser = role_parser())]
    role: Option<HitRole>,
    /// At most this many hits
    #[arg(long, short = 'n', value_name = "N")]
    limit: Option<u32>,
    /// Only entries before this one, in one session
    #[arg(long, value_name = "SEQ")]
    before: Option<u64>,
}

fn role_parser() -> impl TypedValueParser<Value = HitRole> {
    PossibleValuesParser::new(HitRole::ALL.iter().map(|role| role.as_str())).try_map(|word| word.parse())
}

pub async fn search(global: &Global, options: Options) -> Result<()> {
    let Options { thread_or_text, text, ranked, role, limit, before } = options;
    let Some(text) = text else {
        if role.is_some() || before.is_some() {
            return Err(usage("--role and --before are for one session. Name its thread before the text.").into());
        }
        return search_tenant(global, thread_or_text, limit).await;
    };
    let mut command = SearchSession::new(text).ranked(ranked);
    (command.role, command.limit, command.before) = (role, limit.map(u64::from), before);
    let found = global.session(&global.log().await?, thread_or_text).await?.run(command).await?;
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

async fn search_tenant(global: &Global, text: String, limit: Option<u32>) -> Result<()> {
    let mut command = SearchTenant::new(text).scope(global.scope());
    command.limit = limit.map(u64::from);
    let found = global.log().await?.run(command).await?;
    if global.json {
        return terminal::print_json(&found);
    }
    let place = |TenantHit { address, seq, .. }: &TenantHit| {
        let workspace = address.workspace.as_ref().map(|workspace| format!("[{workspace}] ")).unwrap_or_default();
        one_line(&format!("{workspace}{} #{seq}", address.thread))
    };
    let width = found.hits.iter().map(|hit| place(hit).chars().count()).max().unwrap_or(0).min(56);
    for hit in &found.hits {
        terminal::print(&format!("{:width$}  {}", place(hit), one_line(&hit.excerpt)))?;
    }
    if found.hits.is_empty() {
        terminal::note("No hits.");
    }
    Ok(())
}

pub async fn reindex(global: &Global) -> Result<()> {
    let done = global.log().await?.reindex(global.scope()).await?;
    if global.json {
        return terminal::print_json(&done);
    }
    terminal::print(&format!("Indexed {}.", counted(done.sessions, "session", "sessions")))
}
