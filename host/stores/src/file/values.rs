//! The named values beside a log, one file each.

use std::fs::{self, File};
use std::path::PathBuf;

use anyhow::Result;

use super::disk::{entries, if_present, stage};
use super::log::Log;
use super::names::{Paths, value_prefix};
use super::replace::with_log;
use crate::private::sync_folder;
use crate::request::{Value, text_of};

fn log_id(paths: &Paths) -> Result<Option<String>> {
    with_log(paths, |log| Ok(log.id))
}

pub fn get(paths: &Paths, name: &str) -> Result<Option<String>> {
    let mut missed_id = None;
    // A value that is missing may just have moved to the log's next id.
    while let Some(log_id) = log_id(paths)?.filter(|log_id| Some(log_id) != missed_id.as_ref()) {
        if let Some(bytes) = if_present(fs::read(paths.value(&log_id, name)))? {
            // The npm package writes a small cache over the old one, and ends it with NUL.
            return Ok(Some(text_of(&bytes[..memchr::memchr(0, &bytes).unwrap_or(bytes.len())])));
        }
        missed_id = Some(log_id);
    }
    Ok(None)
}

pub fn put(paths: &Paths, value: &Value) -> Result<()> {
    let is_current = || log_id(paths).map(|log_id| log_id.as_ref() == Some(&value.log_id));
    if !is_current()? {
        return Ok(());
    }
    let path = paths.value(&value.log_id, &value.name);
    stage(&paths.values, value.text.as_bytes(), value.durable, |staged| fs::rename(staged, &path))?;
    if !is_current()? {
        remove_values(paths, [path])?;
    } else if value.durable {
        sync_folder(&paths.values)?;
    }
    Ok(())
}

/// Removes all that is not the present log's. The files are listed first, so none can belong to a later log.
pub fn sweep(paths: &Paths) -> Result<()> {
    let mut files = entries(&paths.values)?;
    if let Some(file) = if_present(File::open(&paths.log))? {
        let log = Log::of(&file)?;
        // Whoever finishes that replacement sweeps.
        if log.seal.is_some() {
            return Ok(());
        }
        let prefix = value_prefix(&log.id);
        files.retain(|entry| !entry.file_name().as_encoded_bytes().starts_with(prefix.as_bytes()));
    }
    remove_values(paths, files.iter().map(fs::DirEntry::path))
}

fn remove_values(paths: &Paths, files: impl IntoIterator<Item = PathBuf>) -> Result<()> {
    for file in files {
        if_present(fs::remove_file(file))?;
    }
    // It fails if a new log has values there already.
    let _ = fs::remove_dir(&paths.values);
    Ok(())
}
