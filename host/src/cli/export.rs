//! `export`.

use anyhow::Result;
use futures_util::TryStreamExt;

use super::global::Global;
use super::terminal;

pub async fn export(global: &Global, thread: String) -> Result<()> {
    let mut parts = global.log().await?.export_stream(global.address(thread));
    while let Some(part) = parts.try_next().await? {
        terminal::print_json_part(part.as_bytes())?;
    }
    Ok(())
}
