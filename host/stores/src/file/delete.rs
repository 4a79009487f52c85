//! Removes sessions, and what a killed removal left.

use std::fs::{self, File};
use std::path::Path;

use anyhow::Result;

use super::disk::{entries, if_present};
use super::log::Log;
use super::names::{DELETED_SUFFIX, Paths};
use super::replace::read_plan;
use super::values::sweep;
use crate::private::sync_folder;

pub fn delete(root: &Path, paths: &Paths) -> Result<bool> {
    let stem = paths.log.strip_prefix(root)?.with_extension("");
    let parts: Vec<_> = stem.iter().map(|part| part.to_string_lossy()).collect();
    let aside = root.join(parts.join(",") + DELETED_SUFFIX);
    let Some(file) = if_present(File::open(&paths.log))? else { return clear(paths, &aside).map(|()| false) };
    // This refuses a newer layout.
    Log::of(&file)?;
    // From there, the log shows `purge` whose values are to go. A tenant's folder may be on a disk of its own, though.
    let existed = fs::rename(&paths.log, &aside).is_ok() || if_present(fs::remove_file(&paths.log))?.is_some();
    if existed {
        sync_folder(&paths.folder)?;
    }
    let log = Log::of(&file)?;
    let plan = read_plan(paths, &log)?;
    clear(paths, &aside)?;
    // A replacement that was in its last step may have put the log back.
    if log.seal.is_some()
        && let Some(back) = if_present(File::open(&paths.log))?
    {
        let log_id = Log::of(&back)?.id;
        if plan.is_none_or(|plan| plan.new_log_id == log_id) {
            delete(root, paths)?;
        }
    }
    Ok(existed)
}

/// Finishes each delete that was killed, whose session no listing shows any more.
pub fn purge(root: &Path) -> Result<()> {
    for entry in entries(root)? {
        if let Some(path) = entry.file_name().to_str().and_then(|name| name.strip_suffix(DELETED_SUFFIX)) {
            let (folders, stem) = path.rsplit_once(',').unwrap_or(("", path));
            clear(&Paths::of_stem(root.join(folders.replace(',', "/")), stem), &entry.path())?;
        }
    }
    Ok(())
}

fn clear(paths: &Paths, aside: &Path) -> Result<()> {
    sweep(paths)?;
    if aside.exists() {
        if_present(fs::remove_file(aside))?;
    }
    Ok(())
}
