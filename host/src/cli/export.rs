//! `export`.

use anyhow::Result;
use tokio::sync::mpsc;

use super::global::Global;
use super::terminal;
use super::warnings::warnings;
use crate::args::Args;
use crate::driver::Hooks;

pub async fn export(global: &Global, thread: String) -> Result<()> {
    let host = global.host(None).await?;
    let (output, mut texts) = mpsc::channel::<String>(1);
    let printing = tokio::task::spawn_blocking(move || {
        std::iter::from_fn(|| texts.blocking_recv()).try_for_each(|text| terminal::print_json_part(text.as_bytes()))
    });
    let (args, hooks) =
        (Args::new().field("address", global.address(thread)), Hooks { output: Some(output), ..warnings() });
    let exported = host.run(global.tenant.as_deref(), "export", args, hooks).await;
    // If printing failed, that is why the export did.
    printing.await??;
    exported?;
    Ok(())
}
