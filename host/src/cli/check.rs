//! `check`.

use std::path::Path;

use anyhow::{Context, Result};

use super::global::Global;
use super::reading::{is_standard_input, reading};
use super::{Exit, terminal};

pub async fn check(global: &Global, subject: &Path) -> Result<Exit> {
    let checked = if is_standard_input(subject) || (subject.exists() && !subject.is_dir()) {
        let checked = global.log_in_memory()?.check_source(reading(subject)?).await;
        terminal::clear_status();
        checked.with_context(|| subject.display().to_string())?
    } else {
        let address = global.address(subject.to_string_lossy().into_owned());
        let checked = global.log().await?.check(address).await;
        checked.with_context(|| format!("{} is no file, so it was taken for a thread", subject.display()))?
    };
    let printed = if global.json { terminal::print_json(&checked) } else { terminal::print(checked.text.trim_end()) };
    printed.or_else(terminal::unless_reader_gone)?;
    Ok(if checked.ok { Exit::Done } else { Exit::Findings })
}
