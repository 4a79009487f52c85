//! `copy`.

use anyhow::{Context, Result};
use turnlog::Address;
use turnlog::store::AnyStore;

use super::Exit;
use super::errors::usage;
use super::global::Global;
use super::list::name_of;
use super::prune::owner;
use super::terminal::{self, counted, one_line};
use super::warnings::{warn, warn_of};

const NAMED_MAX: usize = 20;

#[derive(clap::Args)]
pub struct Options {
    /// The target: sqlite:PATH, file:DIR or postgres://…
    #[arg(long, value_name = "STORE", env = "TURNLOG_COPY_TO", hide_env_values = true)]
    to: String,
    /// Of what an earlier run copied, compare only each session's last entry
    #[arg(long)]
    quick: bool,
}

pub async fn copy(global: &Global, Options { to, quick }: Options) -> Result<Exit> {
    global.require_store()?;
    if global.is_store(&to)? {
        return Err(usage("--to names the store that is being copied. Name another.").into());
    }
    let log = global.unconfined_log().await?.on_event(warn_of);
    let target = AnyStore::open(&to).await.context("Cannot open the target")?;
    let mut call = log.copy(target).with(|copy| copy.quick(quick));
    let is_scoped = global.tenant.is_some() || global.workspace.is_some();
    if is_scoped {
        call = call.with(|copy| copy.scope(global.scope()));
    }
    let copied = call.await?;
    let exit = if copied.failed.is_empty() && copied.damaged == 0 { Exit::Done } else { Exit::Failed };
    if copied.sessions == 0 && matches!(exit, Exit::Done) {
        let whose = if is_scoped { format!(" {}", owner(global)) } else { String::new() };
        let nothing = format!("Nothing was copied: the source has no session{whose}.");
        if is_scoped && global.tenant.is_none() {
            return Err(usage(format!("{nothing} Add --tenant.")).into());
        }
        warn(&nothing);
    }
    if global.json {
        return terminal::print_json(&copied).or_else(terminal::unless_reader_gone).map(|()| exit);
    }
    for failed in &copied.failed {
        warn(&format!("{} was not copied. {}", full_name_of(&failed.address), failed.message));
    }
    if copied.damaged > 0 {
        warn(&format!(
            "{} too damaged to list, and not copied.",
            counted(copied.damaged, "session is", "sessions are")
        ));
    }
    if !copied.only_at_target.is_empty() {
        let count = counted(copied.only_at_target.len() as u64, "session", "sessions");
        terminal::note(&format!(
            "The target keeps {count} that the source lacks. --json names all; `rm` removes them."
        ));
        let named = copied.only_at_target.iter().take(NAMED_MAX);
        named.for_each(|address| terminal::note(&format!("  {}", full_name_of(address))));
    }
    let (sessions, entries) =
        (counted(copied.sessions, "session", "sessions"), counted(copied.entries, "entry", "entries"));
    terminal::print(&format!("Verified {sessions} at the target, and wrote {entries}."))
        .or_else(terminal::unless_reader_gone)?;
    Ok(exit)
}

fn full_name_of(address: &Address) -> String {
    let tenant = address.tenant.as_ref().map(|tenant| format!("{}: ", one_line(tenant))).unwrap_or_default();
    tenant + &name_of(address)
}
