//! Performs storage effects for tests/stores, so that these stores face the same suite as the npm package's.
//!
//! `effects STORE` reads a line `[id, effect]` for each effect, runs them together, and prints `[id, reply]`.

use anyhow::{Context, Result};
use turnlog_core::protocol::Effect;
use turnlog_stores::Store;

fn main() -> Result<()> {
    let spec = std::env::args().nth(1).context("Name a store, or `memory`.")?;
    let runtime = tokio::runtime::Builder::new_multi_thread().enable_all().build()?;
    let store = if spec == "memory" { Store::memory() } else { runtime.block_on(Store::open(&spec))? };
    for line in std::io::stdin().lines() {
        let (id, effect): (u64, Effect) = serde_json::from_str(&line?)?;
        let store = store.clone();
        runtime.spawn(async move {
            let reply = store.perform(effect).await;
            serde_json::to_string(&(id, reply)).map(|line| println!("{line}"))
        });
    }
    Ok(())
}
