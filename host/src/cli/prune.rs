//! `prune`, and `rm --all`.

use std::collections::BTreeSet;

use anyhow::Result;
use turnlog::Address;
use turnlog::api::{Command, DeleteAll, Prune, Pruned};

use super::Exit;
use super::errors::usage;
use super::global::Global;
use super::list::name_of;
use super::terminal::{self, counted};
use super::time::{self, timestamp};

#[derive(clap::Args)]
pub struct Options {
    /// The last message is from before this: so long ago (90d, 12h, 2w), a date in UTC, or RFC 3339
    #[arg(long, value_name = "TIME", value_parser = time::parse_age)]
    older_than: u64,
    /// Only say what would go
    #[arg(long)]
    dry_run: bool,
}

pub async fn prune(global: &Global, Options { older_than, dry_run }: Options) -> Result<Exit> {
    let command = Prune::new(older_than).scope(global.scope());
    let what = format!("{} whose last message is before {}", owner(global), timestamp(older_than));
    announce_and_remove(global, &what, dry_run, |is_dry| command.clone().dry_run(is_dry)).await
}

pub async fn remove_all(global: &Global, dry_run: bool) -> Result<Exit> {
    if global.tenant.is_none() {
        return Err(usage("--all needs --tenant. For sessions with no tenant, use `turnlog prune`.").into());
    }
    announce_and_remove(global, &owner(global), dry_run, |is_dry| DeleteAll::new(global.scope()).dry_run(is_dry)).await
}

pub fn owner(global: &Global) -> String {
    let tenant = global.tenant.as_ref().map_or("with no tenant".into(), |tenant| format!("of the tenant {tenant:?}"));
    global.workspace.iter().fold(tenant, |owner, workspace| format!("{owner} in the workspace {workspace:?}"))
}

/// The names go to standard output before anything is removed, so that a run which is killed has still said them.
async fn announce_and_remove<C: Command<Output = Pruned>>(
    global: &Global,
    what: &str,
    is_dry_run: bool,
    command: impl Fn(bool) -> C,
) -> Result<Exit> {
    global.require_store()?;
    let log = global.log().await?;
    let sessions = |addresses: &[Address]| counted(addresses.len() as u64, "session", "sessions");
    let print = |address: &Address| terminal::print(&name_of(address)).or_else(terminal::unless_reader_gone);
    let mut outcome = match is_dry_run || global.json {
        true => log.run(command(is_dry_run)).await?,
        // The real run gives the same warnings.
        false => log.clone().on_event(|_| {}).run(command(true)).await?,
    };
    if global.json {
        terminal::print_json(&outcome).or_else(terminal::unless_reader_gone)?;
    } else {
        let verb = if is_dry_run { "Would remove" } else { "Removing" };
        terminal::note(&format!("{verb} {} {what}.", sessions(&outcome.addresses)));
        outcome.addresses.iter().try_for_each(print)?;
        if !is_dry_run {
            let announced: BTreeSet<_> = std::mem::take(&mut outcome.addresses).into_iter().collect();
            outcome = log.run(command(false)).await?;
            outcome.addresses.iter().filter(|address| !announced.contains(address)).try_for_each(print)?;
            terminal::note(&format!("Removed {}.", sessions(&outcome.addresses)));
        }
        if !outcome.kept.is_empty() {
            terminal::note(&format!("Kept {} for the sake of newer children.", sessions(&outcome.kept)));
        }
    }
    Ok(if outcome.damaged > 0 { Exit::Failed } else { Exit::Done })
}
