//! `tenants`.

use anyhow::Result;

use super::errors::usage;
use super::global::Global;
use super::terminal::{self, one_line};

pub async fn tenants(global: &Global) -> Result<()> {
    if global.tenant.is_some() || global.workspace.is_some() {
        return Err(usage("`tenants` is about the whole store. Leave out --tenant and --workspace.").into());
    }
    let found = global.unconfined_log().await?.tenants().await?;
    if global.json {
        return terminal::print_json(&found);
    }
    if found.tenants.is_empty() {
        terminal::note("No sessions. `turnlog import FILE` adds one.");
    } else if found.tenants.contains(&None) {
        terminal::note("Some sessions have no tenant. `turnlog ls` lists those.");
    }
    found.tenants.iter().flatten().try_for_each(|tenant| terminal::print(&one_line(tenant)))
}
