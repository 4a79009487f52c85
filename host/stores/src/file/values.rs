//! The named values beside a log, one file each, and their removal with the log.

use std::fs::{self, File};
use std::path::PathBuf;

use anyhow::Result;

use super::disk::{entries, if_present, stage};
use super::log::Log;
use super::names::{Paths, value_prefix};
use super::scanner::Scanner;
use crate::private::sync_folder;
use crate::request::{Value, text_of};

fn log_id(paths: &Paths) -> Result<Option<String>> {
    if_present(File::open(&paths.log))?.map(|file| Ok(Log::new(Scanner::new(&file)?)?.id)).transpose()
}

pub fn get(paths: &Paths, name: &str) -> Result<Option<String>> {
    let Some(log_id) = log_id(paths)? else { return Ok(None) };
    // The npm package writes a small cache over the old one, and ends it with NUL.
    let text = |bytes: Vec<u8>| text_of(&bytes[..memchr::memchr(0, &bytes).unwrap_or(bytes.len())]);
    Ok(if_present(fs::read(paths.value(&log_id, name)))?.map(text))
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

/// Another process may make the session again as soon as the log is gone, so its values are told from the old ones.
pub fn delete(paths: &Paths) -> Result<bool> {
    let mut values = entries(&paths.values)?;
    let mut existed = false;
    if let Some(log_id) = log_id(paths)?
        && if_present(fs::remove_file(&paths.log))?.is_some()
    {
        existed = true;
        sync_folder(&paths.folder)?;
        let prefix = value_prefix(&log_id);
        let late = entries(&paths.values)?.into_iter();
        values.extend(late.filter(|entry| entry.file_name().as_encoded_bytes().starts_with(prefix.as_bytes())));
    }
    remove_values(paths, values.iter().map(fs::DirEntry::path))?;
    Ok(existed)
}

fn remove_values(paths: &Paths, files: impl IntoIterator<Item = PathBuf>) -> Result<()> {
    for file in files {
        if_present(fs::remove_file(file))?;
    }
    // It fails if a new log has values there already.
    let _ = fs::remove_dir(&paths.values);
    Ok(())
}
