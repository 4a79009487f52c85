//! `check`.

use std::path::Path;

use anyhow::{Context, Result};
use serde::Deserialize;

use super::global::Global;
use super::reading::{is_standard_input, reading};
use super::warnings::warnings;
use super::{Exit, terminal};
use crate::args::Args;
use crate::driver::Host;
use crate::results;

#[derive(Deserialize)]
struct Checked {
    ok: bool,
    text: String,
}

pub async fn check(global: &Global, subject: &Path) -> Result<Exit> {
    let tenant = global.tenant.as_deref();
    let done = if is_standard_input(subject) || (subject.exists() && !subject.is_dir()) {
        let host = Host::in_memory(global.engine()?);
        let done = host.run(None, "check", Args::new(), reading(subject)?).await;
        terminal::clear_status();
        done.with_context(|| subject.display().to_string())?
    } else {
        let args = Args::new().field("address", global.address(subject.to_string_lossy().into_owned()));
        let done = global.host(None).await?.run(tenant, "check", args, warnings()).await;
        done.with_context(|| format!("{} is no file, so it was taken for a thread", subject.display()))?
    };
    let checked: Checked = results::read(&done.json)?;
    let printed = if global.json { terminal::print_json(&done.json) } else { terminal::print(checked.text.trim_end()) };
    printed.or_else(terminal::unless_reader_gone)?;
    Ok(if checked.ok { Exit::Done } else { Exit::Findings })
}
