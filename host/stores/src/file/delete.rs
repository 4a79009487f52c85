//! Removes sessions, and what a killed removal left.

use std::fs::{self, File};
use std::path::Path;

use anyhow::Result;

use super::disk::{entries, if_present};
use super::log::Log;
use super::names::{DELETED, Paths, TENANT_PREFIX, VALUES_SUFFIX, WORKSPACE_PREFIX};
use super::replace::read_plan;
use super::values::sweep;
use crate::private::sync_folder;

pub fn delete(paths: &Paths) -> Result<bool> {
    let Some(file) = if_present(File::open(&paths.log))? else { return sweep(paths).map(|()| false) };
    // This refuses a newer layout.
    Log::of(&file)?;
    // Among its values, the log shows `purge` that they are to go.
    let existed = if_present(fs::rename(&paths.log, paths.values.join(DELETED)))?.is_some()
        || if_present(fs::remove_file(&paths.log))?.is_some();
    if existed {
        sync_folder(&paths.folder)?;
    }
    let log = Log::of(&file)?;
    let plan = read_plan(paths, &log)?;
    sweep(paths)?;
    // A replacement that was in its last step may have put the log back.
    if log.seal.is_some()
        && let Some(back) = if_present(File::open(&paths.log))?
    {
        let log_id = Log::of(&back)?.id;
        if plan.is_none_or(|plan| plan.new_log_id == log_id) {
            delete(paths)?;
        }
    }
    Ok(existed)
}

/// Finishes each delete that was killed, whose session no listing shows any more. It reads names alone.
pub fn purge(folder: &Path) -> Result<()> {
    for entry in entries(folder)? {
        let name = entry.file_name().display().to_string();
        if let Some(stem) = name.strip_suffix(VALUES_SUFFIX) {
            if entry.path().join(DELETED).exists() {
                sweep(&Paths::of_stem(folder.into(), stem))?;
            }
        } else if (name.starts_with(TENANT_PREFIX) || name.starts_with(WORKSPACE_PREFIX)) && entry.path().is_dir() {
            purge(&entry.path())?;
        }
    }
    Ok(())
}
