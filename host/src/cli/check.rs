//! `check`.

use std::path::Path;

use anyhow::{Context, Result};
use serde::Deserialize;

use super::global::Global;
use super::reading::{is_standard_input, reading};
use super::{Exit, terminal};
use crate::args::Args;
use crate::results;

#[derive(Deserialize)]
struct Checked {
    ok: bool,
    text: String,
}

pub async fn check(global: &Global, subject: &Path) -> Result<Exit> {
    let done = if is_standard_input(subject) || (subject.exists() && !subject.is_dir()) {
        let done = global.log_in_memory()?.run_json("check", "{}").source(reading(subject)?).await;
        terminal::clear_status();
        done.with_context(|| subject.display().to_string())?
    } else {
        let args = Args::new().field("address", global.address(subject.to_string_lossy().into_owned()));
        let done = global.log().await?.run_json("check", args.text()).await;
        done.with_context(|| format!("{} is no file, so it was taken for a thread", subject.display()))?
    };
    let checked: Checked = results::read(&done)?;
    let printed = if global.json { terminal::print_json(&done) } else { terminal::print(checked.text.trim_end()) };
    printed.or_else(terminal::unless_reader_gone)?;
    Ok(if checked.ok { Exit::Done } else { Exit::Findings })
}
