//! Sub-agents' results: posted by anyone at any time, and delivered to the model exactly once.

use std::rc::Rc;

use crate::effect::Io;
use crate::json::{Json, Object, ToJson};
use crate::log::entry::{Draft, Kind, TurnStatus};
use crate::log::store::sha256;
use crate::model::args;
use crate::model::error::Result;

use super::{Handle, Session};

const CLOSING_TAG: &str = "</subagent-result";

pub async fn post(handle: &Rc<Handle>, io: &Io, args: &Json) -> Result<Object> {
    let status = args::word(args, "status", TurnStatus::WORDS, TurnStatus::from_json)?;
    let result = Object::new()
        .field("subagent", &args::required_string(args, "subagent")?)
        .field("task", &args::string(args, "task")?.unwrap_or_default())
        .field("status", &status.unwrap_or(TurnStatus::Completed))
        .field("text", &args::required_string(args, "text")?)
        .json();
    args::within_message_limit("The result", &result)?;
    let id = args::id(args)?.unwrap_or_else(|| format!("result-{}", &sha256(result.raw())[..32]));
    let draft = Draft { id: Some(id), time: None, kind: Kind::SubagentResult(result) };
    Ok(handle.lock(io).await.durable(io).await?.append_once(io, vec![draft]).await?.result())
}

pub async fn pending(handle: &Rc<Handle>, io: &Io) -> Result<Vec<Object>> {
    Ok(describe(&handle.synced(io).await?.durable(io).await?.inbox(io).await?))
}

pub async fn deliver(handle: &Rc<Handle>, io: &Io) -> Result<Object> {
    let mut session = handle.synced(io).await?;
    loop {
        let durable = session.durable(io).await?;
        let results = durable.inbox(io).await?;
        let delivered = Object::new().field("delivered", &describe(&results));
        if results.is_empty() {
            return Ok(delivered.field("text", &Json::NULL).field("seq", &Json::NULL));
        }
        let text = Json::of(&results.iter().map(|(_, result)| announcement(result)).collect::<Vec<_>>().join("\n\n"));
        let delivery =
            Kind::Delivery { results: results.iter().map(|(seq, _)| *seq).collect::<Vec<_>>(), text: text.clone() };
        if durable.commit(io, vec![delivery.into()]).await?.is_some() {
            if session.record.is_some() {
                session.record(io, Kind::Delivery { results: Vec::new(), text: text.clone() }).await?;
            }
            return Ok(delivered.field("text", &text).field("seq", &session.log.head()));
        }
    }
}

fn describe(results: &[(u64, Json)]) -> Vec<Object> {
    results.iter().map(|(seq, result)| Object::new().field("seq", seq).spread(result)).collect()
}

/// A result cannot close its own frame, so it cannot pose as the user or as another result.
fn announcement(result: &Json) -> String {
    let [subagent, task, status, text] = result.fields(["subagent", "task", "status", "text"]);
    let attribute = |value: &Json| value.text().replace('<', "&lt;").replace('>', "&gt;").to_json();
    let (subagent, task, status) = (attribute(&subagent), attribute(&task), attribute(&status));
    let text = text.text().replace(CLOSING_TAG, "&lt;/subagent-result");
    format!("<subagent-result subagent={subagent} task={task} status={status}>\n{text}\n{CLOSING_TAG}>")
}

impl Session {
    /// The pending results, oldest first, up to what one message may hold.
    async fn inbox(&mut self, io: &Io) -> Result<Vec<(u64, Json)>> {
        let mut scan = self.log.reader.scan(crate::log::runs(&self.log.branch().inbox));
        let (mut results, mut bytes) = (Vec::new(), 0);
        while let Some(entry) = scan.next(io).await? {
            bytes += entry.record.raw().len();
            if bytes > crate::limits::MESSAGE_BYTES_MAX && !results.is_empty() {
                break;
            }
            match entry.kind {
                Kind::SubagentResult(result) => results.push((entry.seq, result)),
                _ => super::warn(io, &format!("The sub-agent result in entry {} is damaged.", entry.seq)),
            }
        }
        Ok(results)
    }
}
