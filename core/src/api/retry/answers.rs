//! The answer that an earlier attempt gave, made again from its receipt and the entries that it wrote.

use std::rc::Rc;

use super::Attempt;
use crate::api::command::CommandOutput;
use crate::api::dispatch::Parts;
use crate::api::{Admission, EndedTurn, Fork, Forked, Remedies, SyncChange, Synced};
use crate::error::{Code, Error, Result};
use crate::json::Json;
use crate::log::entry::{Entry, Kind, Remedy, ToolOutcome, Verdict};
use crate::log::{Log, Receipt};
use crate::model::call::{CallName, INTERRUPTED};
use crate::model::compaction::CompactionResult;
use crate::model::settings::Decision;
use crate::model::written::{Appended, Written, WrittenOnce};
use crate::provider::response::{self, ProviderError};
use crate::session::calls::NOT_RUN;
use crate::session::inbox::{self, Delivery};
use crate::session::{Handle, Session, recover, respond};

/// The kinds of answers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Answer {
    Written,
    WrittenOnce,
    Appended,
    Synced,
    EndedTurn,
    Admission,
    Step,
    Recovery,
    Compaction,
    Delivery,
    Remedies,
    Settings,
    Forked,
    Imported,
    Deleted,
    Redacted,
    Request,
}

impl Answer {
    /// What a receipt with no entries behind it keeps of `answer`. None of that may be the caller's words.
    pub fn kept(self, answer: &Json) -> Json {
        let fields: &[&str] = match self {
            // The engine words a refusal that writes nothing, and a policy a question.
            Self::Admission if answer.get("decision").is("deny") => &["decision", "reason"],
            Self::Admission => &["decision"],
            Self::Step => &["seq", "turn"],
            Self::Settings => &["seq", "created"],
            Self::Forked => &["seq"],
            Self::Imported => &["added"],
            _ => return answer.clone(),
        };
        answer.retain(|name| fields.contains(&name))
    }
}

pub fn parts(answer: impl CommandOutput) -> Result<Parts> {
    answer.into_parts()
}

fn unreadable(receipt: &Receipt) -> Error {
    let message = format!(
        "The call has had its effect, but what it wrote after entry {} is damaged. Read the session, and do not repeat it.",
        receipt.seq
    );
    Error::new(Code::LogDamaged, message)
}

impl Attempt<'_> {
    pub(super) async fn repeat(&self, handle: &Handle, receipt: &Receipt) -> Result<Parts> {
        receipt.check(&self.key)?;
        let (io, kept) = (self.io, &receipt.answer);
        match self.answer {
            Answer::Request => return self.request(handle, receipt).await,
            Answer::Settings => return self.settings(handle, receipt).await,
            _ => {}
        }
        let mut session = handle.lock(io).await;
        match self.answer {
            Answer::Admission => return parts(self.admission(&mut session, receipt).await?),
            Answer::Step => return self.step(&mut session, receipt).await,
            Answer::Forked => {
                let address = crate::json::read::<Fork>(&self.args).0?.address.checked()?;
                return parts(Forked { address, seq: kept.get("seq").count() });
            }
            // The first attempt may have been killed before the store had cleared its files.
            Answer::Redacted => return session.log.reader.place.purge(io).await.map(|()| (kept.raw().into(), None)),
            _ if !kept.is_null() => return Ok((kept.raw().into(), None)),
            Answer::Written => return parts(Written { seq: receipt.last }),
            Answer::Synced => {
                let written = session.log.entries(io, receipt.batch()).await?;
                let change = SyncChange::of(written.iter().map(|entry| &entry.kind));
                return parts(Synced { change, seq: receipt.last });
            }
            // The only thing that `recover` writes is a remedy.
            Answer::Recovery => {
                let error = ProviderError::from_json(&self.args.get("error"));
                return parts(recover::advice(&response::classify(&error), true));
            }
            _ => {}
        }
        let (log, seq) = (&session.log, receipt.last);
        let last = log.entry(io, seq).await?;
        let once = WrittenOnce { seq, id: Some(last.id.clone()), repeated: false };
        match (self.answer, &last.kind) {
            (_, Kind::Damaged) => Err(unreadable(receipt)),
            (Answer::WrittenOnce, _) => parts(once),
            (Answer::Appended, _) => {
                let has_dropped = matches!(log.entry(io, receipt.seq + 1).await?.kind, Kind::Rewind { .. });
                parts(Appended::new(once, has_dropped))
            }
            (Answer::EndedTurn, Kind::TurnEnd(status)) => parts(EndedTurn { turn: receipt.turn, status: *status }),
            (Answer::Compaction, Kind::Compaction(compaction)) => {
                parts(CompactionResult::recorded(compaction.payload.with("seq", &seq).decode()?))
            }
            (Answer::Delivery, Kind::Delivery { results, text }) => {
                let delivered = self.each(log, results).await?.iter().filter_map(|own| inbox::posted(own)).collect();
                parts(Delivery { delivered, text: text.as_string(), seq: Some(seq) })
            }
            (Answer::Remedies, Kind::Remedy(Remedy::Unlearn { seqs })) => {
                let remedy = |entry: &Rc<Entry>| match &entry.kind {
                    Kind::Remedy(remedy) => Some((entry.seq, remedy.clone())),
                    _ => None,
                };
                parts(Remedies::of(self.each(log, seqs).await?.iter().filter_map(remedy).collect::<Vec<_>>().iter()))
            }
            _ => Err(unreadable(receipt)),
        }
    }

    async fn each(&self, log: &Log, seqs: &[u64]) -> Result<Vec<Rc<Entry>>> {
        let mut entries = Vec::new();
        for run in crate::log::runs(seqs) {
            entries.extend(log.entries(self.io, run).await?);
        }
        Ok(entries)
    }

    async fn admission(&self, session: &mut Session, receipt: &Receipt) -> Result<Admission> {
        let Some(first) = session.log.entries(self.io, receipt.batch()).await?.into_iter().next() else {
            let mut kept: Admission = receipt.answer.decode()?;
            if kept.decision == Decision::Ask {
                let [id, name, input] = self.args.fields(["callId", "name", "input"]);
                let name = CallName { id: id.text().into(), name: name.as_string(), input };
                kept.input = session.calls(self.io).await?.find(&name).ok().and_then(|call| call.checked);
            }
            return Ok(kept);
        };
        let Kind::Admission(admission) = &first.kind else {
            let result = first.message().and_then(|message| message.result.as_ref());
            let was_run = result.ok_or_else(|| unreadable(receipt))?.outcome == ToolOutcome::Interrupted;
            return Ok(Admission::new(Decision::Deny, if was_run { INTERRUPTED } else { NOT_RUN }));
        };
        let decision = match admission.verdict {
            Verdict::Started => Decision::Allow,
            Verdict::Asked => Decision::Ask,
            _ => Decision::Deny,
        };
        // The caller has its leave from this handle now, unless the call has been ruled on again.
        if decision == Decision::Allow {
            let calls = session.calls(self.io).await?;
            let call = calls.open_at(admission.call).filter(|call| call.verdict == Some((first.seq, Verdict::Started)));
            session.own.admitted.extend(call.map(|call| call.place));
        }
        Ok(Admission { decision, reason: admission.reason.clone(), input: admission.input.clone() })
    }

    async fn step(&self, session: &mut Session, receipt: &Receipt) -> Result<Parts> {
        let (io, kept) = (self.io, &receipt.answer);
        let written = session.log.entries(io, receipt.batch()).await?;
        let last_message = written.iter().rfind(|entry| entry.message().is_some());
        let last = last_message.map(|entry| entry.seq).or(kept.get("seq").as_u64());
        let stored_in = match last {
            Some(seq) => session.log.entry(io, seq).await?.message().map(|message| message.dialect),
            None => {
                written.iter().find_map(|entry| if let Kind::Usage(bill) = &entry.kind { bill.dialect } else { None })
            }
        };
        let dialect =
            match stored_in.or(respond::answered_request(session, &self.args.get("basis"))?.map(|it| it.dialect)) {
                Some(dialect) => dialect,
                None => session.settings(io).await?.required_dialect()?,
            };
        // A body that holds an error was billed once, and fails each time.
        let response = response::read(dialect, &self.args.get("response"))?;
        let turn = kept.get("turn").as_u64().unwrap_or(receipt.turn);
        parts(respond::stored_step(&session.log, io, &response, last, turn).await?)
    }

    async fn settings(&self, handle: &Handle, receipt: &Receipt) -> Result<Parts> {
        let now = Json::parse(self.run_without_settings().await?.0)?;
        let seq = receipt.answer.get("seq").as_u64().unwrap_or(receipt.last);
        let mut then = now.with("seq", &seq);
        if self.key.command == "open" {
            then = then.with("created", &(receipt.has_created || receipt.answer.get("created").is_true()));
        }
        let session = handle.lock(self.io).await;
        if session.log.state().settings.values().any(|changed| *changed > receipt.last) {
            let io = self.io.as_of(receipt.last);
            let mut past = Session::new(Log::open_existing(&io, &session.log.reader.place).await?);
            then = then.with("settings", &past.settings(&io).await?.in_force());
        }
        Ok((then.raw().into(), None))
    }
}
