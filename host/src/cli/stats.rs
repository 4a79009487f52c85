//! `stats`.

use anyhow::Result;

use super::global::Global;
use super::terminal::{self, grouped, one_line};

pub async fn stats(global: &Global, thread: String) -> Result<()> {
    let stats = global.session(&global.log().await?, thread).await?.stats().await?;
    if global.json {
        return terminal::print_json(&stats);
    }
    let setting = |name| stats.settings.get(name).as_str().map(String::from);
    let context = stats.tokens.map(|tokens| match stats.window.filter(|window| *window > 0) {
        Some(window) => format!("{} of {} tokens ({}%)", grouped(tokens), grouped(window), tokens * 100 / window),
        None => format!("{} tokens", grouped(tokens)),
    });
    let lines = [
        ("thread", Some(stats.address.thread)),
        ("workspace", stats.address.workspace),
        ("tenant", stats.address.tenant),
        ("title", stats.title),
        ("dialect", setting("dialect")),
        ("model", setting("model")),
        ("context", context),
        ("entries", Some(grouped(stats.entries))),
        ("rows", Some(grouped(stats.rows))),
        ("turn", Some(grouped(stats.turn))),
        ("compactions", Some(grouped(stats.compactions))),
    ];
    let mut present = lines.into_iter().filter_map(|(name, value)| Some((name, value?)));
    present.try_for_each(|(name, value)| terminal::print(&format!("{name:12} {}", one_line(&value))))
}
