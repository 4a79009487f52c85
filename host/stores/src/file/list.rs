//! Lists sessions and tenants. An index would be quicker, but a crash could leave it stale.

use std::fs::File;
use std::path::Path;

use anyhow::Result;
use turnlog_core::Address;
use turnlog_core::protocol::Cards;

use super::disk::{entries, if_present};
use super::lines::resembles_log;
use super::log::Log;
use super::names::{LOG_SUFFIX, Paths, TENANT_PREFIX, WORKSPACE_PREFIX, safe_name, scope_folder};
use super::replace::read_plan;
use crate::Range;
use crate::listing::{Listed, Listing, Place};

/// Reads the two ends of each of the scope's files.
pub fn list(root: &Path, listing: &Listing) -> Result<Cards> {
    let mut sessions = Vec::new();
    for (id, paths) in logs_in(&scope_folder(root, listing.tenant.as_deref(), listing.workspace.as_deref()))? {
        let listed = |log: Log| Ok(Listed { place: Place { time: log.time(), id }, card: card(&paths, &log)? });
        sessions.extend(inspect(&paths, listed)?);
    }
    Ok(listing.page_of(sessions)?)
}

pub fn tenants(root: &Path) -> Result<Vec<Option<String>>> {
    let mut found = Vec::new();
    let any = logs_in(root)?.iter().find_map(|(_, paths)| inspect(paths, |_| Ok(None)).transpose());
    found.extend(any.transpose()?);
    for entry in entries(root)?.iter().filter(|entry| entry.path().is_dir()) {
        if let Some(name) = entry.file_name().to_str().and_then(|name| name.strip_prefix(TENANT_PREFIX)) {
            found.extend(tenant_in(&entry.path(), name)?.map(Some));
        }
    }
    Ok(found)
}

/// A folder's name may be a hash. The tenant's own is then in the address that a card or a first record holds.
fn tenant_in(folder: &Path, name: &str) -> Result<Option<String>> {
    let first = Range { address: Address::from(""), from: 1, count: 1, max_bytes: 1 };
    let tenant_of = |text: &String| {
        Some(serde_json::from_str::<serde_json::Value>(text).ok()?["address"]["tenant"].as_str()?.to_owned())
    };
    let mut unnamed = None;
    for (_, paths) in logs_in(folder)? {
        let texts = |log: Log| Ok([vec![card(&paths, &log)?], log.page(&first)?.records].concat());
        let Some(texts) = inspect(&paths, texts)? else { continue };
        let mut candidates = [name.to_owned()].into_iter().chain(texts.iter().filter_map(tenant_of));
        if let Some(tenant) = candidates.find(|tenant| safe_name(tenant) == name) {
            return Ok(Some(tenant));
        }
        unnamed = Some(name.to_owned());
    }
    Ok(unnamed)
}

/// The logs in a scope's folder and in those of its workspaces, each with its path from there.
fn logs_in(scope: &Path) -> Result<Vec<(String, Paths)>> {
    let (mut folders, mut logs) = (vec![String::new()], Vec::new());
    while let Some(folder) = folders.pop() {
        for entry in entries(&scope.join(&folder))? {
            let name = entry.file_name().display().to_string();
            if entry.file_type()?.is_dir() {
                folders.extend((folder.is_empty() && name.starts_with(WORKSPACE_PREFIX)).then(|| name + "/"));
            } else if let Some(stem) = name.strip_suffix(LOG_SUFFIX) {
                logs.push((format!("{folder}{name}"), Paths::of_stem(scope.join(&folder), stem)));
            }
        }
    }
    Ok(logs)
}

/// With no card, a session is counted as damaged.
fn card(paths: &Paths, log: &Log) -> Result<String> {
    Ok(match read_plan(paths, log)? {
        Some(plan) => plan.card,
        None if log.commit.is_some() => log.card()?.unwrap_or_default(),
        None => String::new(),
    })
}

/// `None` if the file is gone or is somebody else's.
fn inspect<T>(paths: &Paths, look: impl FnOnce(Log) -> Result<T>) -> Result<Option<T>> {
    const START_BYTES: u64 = 64;
    let Some(file) = if_present(File::open(&paths.log))? else { return Ok(None) };
    let log = Log::of(&file)?;
    (log.commit.is_some() || resembles_log(&log.file.bytes(0, START_BYTES)?)).then(|| look(log)).transpose()
}
