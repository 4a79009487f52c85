//! Sub-agents' results: posted by anyone at any time, and delivered to the model exactly once.

use serde::{Deserialize, Serialize};

use super::Session;
use crate::effect::Io;
use crate::error::Result;
use crate::json::{Json, ToJson};
use crate::limits::MESSAGE_BYTES_MAX;
use crate::log::entry::{Entry, Kind, TurnStatus};

const CLOSING_TAG: &str = "</subagent-result";

/// A sub-agent's result in the inbox.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct PostedResult {
    /// The entry that holds it.
    pub seq: u64,
    /// Who reports.
    pub subagent: String,
    /// What it was asked to do.
    pub task: String,
    /// How that ended.
    pub status: TurnStatus,
    /// Its answer.
    pub text: String,
}

/// The outcome of `inbox.deliver`. `text` and `seq` are null if nothing was pending.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Delivery {
    /// The results, oldest first.
    pub delivered: Vec<PostedResult>,
    /// The message that the model is sent.
    pub text: Option<String>,
    /// The entry that holds that message.
    pub seq: Option<u64>,
}

/// The pending results, oldest first, up to what one message may hold.
pub async fn pending(session: &Session, io: &Io) -> Result<Vec<PostedResult>> {
    let mut scan = session.log.reader.scan(crate::log::runs(&session.log.branch().inbox));
    let (mut results, mut bytes) = (Vec::new(), 0);
    while let Some(entry) = scan.next(io).await? {
        bytes += entry.record.raw().len();
        if bytes > MESSAGE_BYTES_MAX && !results.is_empty() {
            break;
        }
        match posted(&entry) {
            Some(result) => results.push(result),
            None => io.warn(format!("The sub-agent result in entry {} is damaged.", entry.seq)),
        }
    }
    Ok(results)
}

pub fn posted(entry: &Entry) -> Option<PostedResult> {
    let Kind::SubagentResult(result) = &entry.kind else { return None };
    result.with("seq", &entry.seq).decode().ok()
}

pub async fn deliver(session: &mut Session, io: &Io) -> Result<Delivery> {
    loop {
        let durable = session.durable(io).await?;
        let delivered = pending(durable, io).await?;
        if delivered.is_empty() {
            return Ok(Delivery { delivered, text: None, seq: None });
        }
        let text = delivered.iter().map(announcement).collect::<Vec<_>>().join("\n\n");
        let results = delivered.iter().map(|result| result.seq).collect();
        if durable.commit(io, vec![Kind::Delivery { results, text: Json::of(&text) }.into()]).await?.is_some() {
            // With the history kept elsewhere, the model's context is in the other log.
            if session.stored.is_some() {
                session.commit_one(io, Kind::Delivery { results: Vec::new(), text: Json::of(&text) }).await?;
            }
            return Ok(Delivery { delivered, text: Some(text), seq: Some(session.log.head()) });
        }
    }
}

/// A result cannot close its own tag, so it cannot pose as the user or as another result.
fn announcement(result: &PostedResult) -> String {
    let attribute = |value: &str| value.replace('<', "&lt;").replace('>', "&gt;").to_json();
    let [subagent, task, status] = [&result.subagent, &result.task, result.status.as_str()].map(attribute);
    let text = result.text.replace(CLOSING_TAG, "&lt;/subagent-result");
    format!("<subagent-result subagent={subagent} task={task} status={status}>\n{text}\n{CLOSING_TAG}>")
}
