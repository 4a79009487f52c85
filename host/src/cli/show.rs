//! `show`.

use std::collections::HashSet;

use anyhow::Result;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::global::Global;
use super::terminal::{self, grouped, one_line};
use super::time::timestamp;
use crate::args::{Args, to_json};
use crate::results;

const PAGE_ROWS: u32 = 500;
const PREVIEW_LINES: usize = 6;
const PREVIEW_CHARS: usize = 400;

#[derive(clap::Args)]
pub struct Options {
    thread: String,
    /// Only the last N rows, or with --after the first N [default: all]
    #[arg(long, short = 'n', value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    limit: Option<u32>,
    /// Only rows before this one
    #[arg(long, value_name = "SEQ")]
    before: Option<u64>,
    /// Only rows after this one
    #[arg(long, value_name = "SEQ")]
    after: Option<u64>,
    /// Print tools' inputs and results whole, instead of their first lines
    #[arg(long)]
    full: bool,
}

/// Prints page by page, so that a transcript of any length takes little memory.
pub async fn show(global: &Global, Options { thread, limit, before, mut after, full }: Options) -> Result<()> {
    #[derive(Deserialize)]
    struct Page {
        rows: Vec<Box<RawValue>>,
        total: u64,
        after: Option<u64>,
    }
    let session = global.session(&global.log().await?, thread).await?;
    let mut opening = "{\"rows\":[";
    let mut printer = RowPrinter { full, joined: HashSet::new() };
    loop {
        let start = if limit.is_some() { after } else { after.or(Some(0)) };
        let args =
            Args::new().field("limit", limit.unwrap_or(PAGE_ROWS)).optional("before", before).optional("after", start);
        let page: Page = results::read(&session.run_json("transcript", args.text()).await?)?;
        for row in &page.rows {
            if global.json {
                terminal::print_json_part([std::mem::replace(&mut opening, ","), row.get()].concat().as_bytes())?;
            } else {
                printer.print(results::read(row.get())?)?;
            }
        }
        after = page.after;
        if limit.is_some() || after.is_none() || page.rows.is_empty() {
            let ending = format!("{}],\"total\":{}}}", opening.trim_end_matches(','), page.total);
            return if global.json { terminal::print_json(&ending) } else { Ok(()) };
        }
    }
}

#[derive(Deserialize)]
struct Row {
    seq: u64,
    time: u64,
    kind: String,
    role: Option<String>,
    text: String,
    #[serde(default)]
    calls: Vec<Call>,
}

#[derive(Deserialize)]
struct Call {
    name: String,
    input: Option<Box<RawValue>>,
    result: Option<CallResult>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct CallResult {
    seq: u64,
    text: String,
    is_error: bool,
}

struct RowPrinter {
    full: bool,
    /// Results that were printed under their calls, and whose own rows are still to come.
    joined: HashSet<u64>,
}

impl RowPrinter {
    fn print(&mut self, Row { seq, time, kind, role, text, calls }: Row) -> Result<()> {
        let is_result = role.as_deref() == Some("tool");
        if self.joined.remove(&seq) && is_result {
            return Ok(());
        }
        let mut lines = vec![if is_result { self.shorten(&text) } else { text.trim_end().to_owned() }];
        for Call { name, input, result } in calls {
            lines.push(format!("→ {} {}", one_line(&name), self.shorten(&to_json(input))));
            if let Some(CallResult { seq, text, is_error }) = result {
                self.joined.insert(seq);
                lines.push(format!(
                    "{} {}",
                    if is_error { "✗" } else { "←" },
                    self.shorten(&text).replace('\n', "\n  ")
                ));
            }
        }
        lines.retain(|line| !line.is_empty());
        let who = match role {
            Some(role) if kind == "message" => role,
            Some(role) => format!("{role} ({kind})"),
            None => kind,
        };
        terminal::print_section(&format!("#{seq} {who}  {}", timestamp(time)), &lines.join("\n"))
    }

    fn shorten(&self, text: &str) -> String {
        if self.full { text.trim_end().to_owned() } else { preview(text.trim_end()) }
    }
}

fn preview(text: &str) -> String {
    let head: String =
        text.split_inclusive('\n').take(PREVIEW_LINES).flat_map(str::chars).take(PREVIEW_CHARS).collect();
    match (text.len() - head.len()) as u64 {
        0 => head,
        rest => format!("{} … ({} more bytes)", head.trim_end(), grouped(rest)),
    }
}
