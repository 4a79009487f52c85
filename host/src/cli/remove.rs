//! `rm`.

use anyhow::Result;
use serde::Serialize;
use turnlog::api::DeleteSession;
use turnlog::{Address, Code, Error};

use super::global::Global;
use super::list::name_of;
use super::terminal::{self, counted};
use super::{Exit, prune};

#[derive(clap::Args)]
pub struct Options {
    #[arg(value_name = "THREAD", required_unless_present = "all")]
    threads: Vec<String>,
    /// Also delete their children, such as the sub-agents' sessions that came with an import
    #[arg(long, short)]
    recursive: bool,
    /// Delete every session of --tenant, or of its --workspace
    #[arg(long, conflicts_with = "threads")]
    all: bool,
    /// Only say what would go
    #[arg(long)]
    dry_run: bool,
}

#[derive(Serialize)]
struct Removed<'a> {
    deleted: bool,
    address: &'a Address,
    /// Those that are left.
    children: &'a [Address],
    addresses: &'a [Address],
}

pub async fn remove(global: &Global, Options { threads, recursive, all, dry_run }: Options) -> Result<Exit> {
    if all {
        return prune::remove_all(global, dry_run).await;
    }
    let log = global.log().await?;
    let silent = log.clone().on_event(|_| {});
    let named: Vec<_> = threads.into_iter().map(|thread| global.address(thread)).collect();
    let (mut exit, mut gone) = (Exit::Done, Vec::new());
    for address in &named {
        let delete = |children, is_dry| DeleteSession::new(address).children(children).dry_run(is_dry);
        let mut children = if recursive { Vec::new() } else { silent.run(delete(true, true)).await?.addresses };
        children.retain(|child| !named.contains(child));
        let addresses = log.run(delete(recursive, dry_run)).await?.addresses;
        // A child that is named after its parent has gone with it.
        let deleted = !addresses.is_empty() || (recursive && gone.contains(address));
        if !deleted {
            let message = format!("There is no session {:?}. Check its name.", address.thread);
            exit = global.report(&Error::new(Code::SessionNotFound, message).into());
        } else if global.json {
            terminal::print_json(&Removed { deleted, address, children: &children, addresses: &addresses })
                .or_else(terminal::unless_reader_gone)?;
        } else if dry_run {
            let mut new = addresses.iter().filter(|address| !gone.contains(*address));
            new.try_for_each(|address| terminal::print(&name_of(address)))?;
        }
        if !children.is_empty() && !global.json {
            let left = counted(children.len() as u64, "child session", "child sessions");
            terminal::note(&format!(
                "turnlog: {:?} leaves {left}. Run this again with --recursive to delete all.",
                address.thread
            ));
        }
        gone.extend(addresses);
    }
    Ok(exit)
}
