//! `stats`.

use anyhow::Result;
use serde::Deserialize;
use turnlog::Address;

use super::global::Global;
use super::terminal::{self, grouped, one_line};
use crate::results;

pub async fn stats(global: &Global, thread: String) -> Result<()> {
    #[derive(Deserialize)]
    struct Stats {
        address: Address,
        title: Option<String>,
        settings: Settings,
        entries: u64,
        rows: u64,
        turn: u64,
        compactions: u64,
        tokens: Option<u64>,
        window: Option<u64>,
    }
    #[derive(Deserialize)]
    struct Settings {
        dialect: Option<String>,
        model: Option<String>,
    }
    let json = global.session(&global.log().await?, thread).await?.run_json("stats", "{}").await?;
    if global.json {
        return terminal::print_json(&json);
    }
    let stats: Stats = results::read(&json)?;
    let context = stats.tokens.map(|tokens| match stats.window.filter(|window| *window > 0) {
        Some(window) => format!("{} of {} tokens ({}%)", grouped(tokens), grouped(window), tokens * 100 / window),
        None => format!("{} tokens", grouped(tokens)),
    });
    let lines = [
        ("thread", Some(stats.address.thread)),
        ("workspace", stats.address.workspace),
        ("tenant", stats.address.tenant),
        ("title", stats.title),
        ("dialect", stats.settings.dialect),
        ("model", stats.settings.model),
        ("context", context),
        ("entries", Some(grouped(stats.entries))),
        ("rows", Some(grouped(stats.rows))),
        ("turn", Some(grouped(stats.turn))),
        ("compactions", Some(grouped(stats.compactions))),
    ];
    let mut present = lines.into_iter().filter_map(|(name, value)| Some((name, value?)));
    present.try_for_each(|(name, value)| terminal::print(&format!("{name:12} {}", one_line(&value))))
}
