//! `rm`.

use anyhow::Result;
use serde::Serialize;
use turnlog::api::SessionCard;
use turnlog::{Address, Code, Error};

use super::Exit;
use super::global::Global;
use super::list::WholeListing;
use super::terminal::{self, counted};

#[derive(clap::Args)]
pub struct Options {
    #[arg(value_name = "THREAD", required = true)]
    threads: Vec<String>,
    /// Also delete their children, such as the sub-agents' sessions that came with an import
    #[arg(long, short)]
    recursive: bool,
}

#[derive(Serialize)]
struct Removed<'a> {
    deleted: bool,
    address: &'a Address,
    /// Those that are left.
    children: &'a [&'a Address],
}

pub async fn remove(global: &Global, Options { threads, recursive }: Options) -> Result<Exit> {
    let log = global.log().await?;
    let cards = WholeListing::read(global, &log, None).await?.sessions;
    let named: Vec<_> = threads.into_iter().map(|thread| global.address(thread)).collect();
    let mut exit = Exit::Done;
    for address in &named {
        let mut children = descendants(&cards, address);
        children.retain(|child| !named.contains(child));
        let mut deleted = false;
        if recursive {
            // The youngest first, so that what an interrupted run leaves can still be found from its parent.
            for child in children.drain(..).rev() {
                deleted |= log.delete(child).await?.deleted;
            }
        }
        deleted |= log.delete(address).await?.deleted;
        if !deleted {
            let message = format!("There is no session {:?}. Check its name.", address.thread);
            exit = global.report(&Error::new(Code::SessionNotFound, message).into());
        } else if global.json {
            terminal::print_json(&Removed { deleted, address, children: &children })
                .or_else(terminal::unless_reader_gone)?;
        }
        if !children.is_empty() && !global.json {
            let left = counted(children.len() as u64, "child session", "child sessions");
            terminal::note(&format!(
                "turnlog: {:?} leaves {left}. Run this again with --recursive to delete all.",
                address.thread
            ));
        }
    }
    Ok(exit)
}

/// Each comes after its parent.
fn descendants<'a>(cards: &'a [SessionCard], root: &'a Address) -> Vec<&'a Address> {
    let (mut family, mut next) = (vec![root], 0);
    while let Some(&parent) = family.get(next) {
        for child in cards.iter().filter(|card| card.parent.as_ref() == Some(parent)).map(|card| &card.address) {
            // A session has one parent, so a cycle can only lead back to the root.
            family.extend((child != root).then_some(child));
        }
        next += 1;
    }
    family.split_off(1)
}
