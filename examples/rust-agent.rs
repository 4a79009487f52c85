//! A coding agent that streams, asks before it writes, compacts, and keeps its conversation in SQLite.
//! Kill it anywhere and run it again with no task: it carries on.
//!
//! ```sh
//! export AGENT_URL=https://api.anthropic.com AGENT_KEY=… AGENT_DIALECT=anthropic AGENT_MODEL=claude-sonnet-4-5
//! cargo run --example rust-agent --no-default-features --features endpoint,sqlite -- "Why does the test fail?"
//! ```

use std::io::{Write, stdin, stdout};
use std::path::{Component, Path};
use std::{env, fs};

use serde::Deserialize;
use serde_json::json;
use turnlog::api::{CompactionResult, PendingCall};
use turnlog::store::SqliteStore;
use turnlog::{BoxError, Dialect, Endpoint, Event, Session, Settings, Tool, ToolDefinition, Turnlog, tool_fn};

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    let variable = |name| env::var(name).map_err(|_| format!("Set {name}."));
    let model = Endpoint::new(&variable("AGENT_URL")?, env::var("AGENT_KEY").ok().as_deref())?;
    let mut settings = Settings::new(variable("AGENT_DIALECT")?.parse()?, variable("AGENT_MODEL")?)
        .system("You are a careful engineer, at work in the current folder.")
        .extra(json!({ "stream": true }));
    if let Ok(window) = env::var("AGENT_WINDOW") {
        settings = settings.window(window.parse::<u64>()?);
    }

    let log = Turnlog::new(SqliteStore::open(".agent/sessions.db").await?);
    let session = log.open("main", settings).tool(read_file()).tool(write_file()).on_event(show).await?;
    if let Some(task) = env::args().nth(1) {
        // A message may be in any dialect. It is translated if the model speaks another.
        let message = json!({ "role": "user", "content": task });
        session.append(message).with(|append| append.dialect(Dialect::OpenAiChat)).await?;
    }
    work(&session, model).await?;
    session.close().await;
    Ok(())
}

/// The log alone says what comes next, so a restart needs no code of its own.
async fn work(session: &Session, model: Endpoint) -> Result<(), BoxError> {
    while session.stats().await?.turn_open {
        let waiting = session.run_tools(session.pending().await?).await?.waiting;
        for call in &waiting {
            if is_approved(call)? {
                session.approve(call).await?;
            } else {
                session.deny(call).with(|deny| deny.reason("The user said no.")).await?;
            }
        }
        if waiting.is_empty() {
            // A conversation that has outgrown the window is compacted here, with a summary by the same model.
            session.send(model.clone()).await?;
            println!();
        }
    }
    Ok(())
}

fn is_approved(call: &PendingCall) -> Result<bool, BoxError> {
    eprint!("Allow {} {}? [y/N] ", call.name, call.input);
    let answer = stdin().lines().next().ok_or("Nobody answered. Run this again to decide.")??;
    Ok(answer.trim() == "y")
}

fn show(event: &Event) {
    match event {
        Event::Text(piece) => {
            print!("{}", piece.text);
            let _ = stdout().flush();
        }
        Event::Call(call) => eprintln!("[{}]", call.name),
        Event::CompactionEnd(CompactionResult::Applied(done) | CompactionResult::Fallback(done)) => {
            eprintln!("[Compacted {} tokens to {}]", done.tokens_before, done.tokens_after);
        }
        Event::Warning(warning) => eprintln!("Warning: {}", warning.message),
        _ => {}
    }
}

fn read_file() -> impl Tool {
    #[derive(Deserialize)]
    struct Input {
        path: String,
    }
    // Reading twice does no harm, so a call that a crash interrupted may run again.
    let definition = define("read_file", "Read a file", &["path"]).repeatable(true);
    tool_fn(definition, async |Input { path }| Ok(fs::read_to_string(inside(&path)?)?))
}

fn write_file() -> impl Tool {
    #[derive(Deserialize)]
    struct Input {
        path: String,
        text: String,
    }
    let definition = define("write_file", "Replace a file's text", &["path", "text"]).needs_approval(true);
    tool_fn(definition, async |Input { path, text }| {
        fs::write(inside(&path)?, text)?;
        Ok("Written.")
    })
}

/// A tool whose parameters are all strings.
fn define(name: &str, description: &str, parameters: &[&str]) -> ToolDefinition {
    let properties: serde_json::Value = parameters.iter().map(|name| (*name, json!({ "type": "string" }))).collect();
    let schema = json!({ "type": "object", "properties": properties, "required": parameters });
    ToolDefinition::new(name).description(description).parameters(schema)
}

/// Refuses absolute paths and `..`. It follows the folder's own links, wherever they lead.
fn inside(path: &str) -> Result<&Path, String> {
    let is_inside = Path::new(path).components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
    is_inside.then(|| Path::new(path)).ok_or_else(|| format!("{path} is outside the project"))
}
