//! Asks the caller's own function.
//!
//! A function that answers at once changes nothing in the order of commands. While a promise is awaited the session is
//! let go, and the commands that write wait in a line of their own.

use std::rc::{Rc, Weak};

use super::{Pass, Screen, Values};
use crate::effect::{Callback, Io, Lock};
use crate::error::{Code, Error, Result};
use crate::json::{Json, Object, ToJson};
use crate::log::Log;
use crate::secrets::Answers;
use crate::session::Session;

const TIMEOUT_MS: u32 = 60_000;

/// The lock that a session is behind, and the line of the commands that have let go of it for the function.
pub struct Turns {
    session: Weak<Lock<Session>>,
    line: Lock<()>,
}

impl Turns {
    pub fn new(session: Weak<Lock<Session>>) -> Self {
        Self { session, line: Lock::new(()) }
    }
}

/// Goes on after a pass that has found `missing` texts, until there are none.
pub async fn finish(
    io: &Io,
    session: Option<&mut Session>,
    answers: &Rc<Answers>,
    mut missing: Vec<String>,
    values: Values<'_>,
) -> Result<()> {
    let mut reply = ask(io, &mut missing).await?;
    let turns = session.as_ref().and_then(|session| session.turns.clone());
    let is_first = !answers.has_had_turn.replace(true);
    let must_wait = !reply.is_array() || (is_first && turns.as_ref().is_some_and(|turns| turns.line.is_locked()));
    let work = async {
        while !missing.is_empty() {
            take(io, answers, missing, reply).await?;
            // A pinned passage is asked about only once its message is known to change.
            missing = Pass::run(&Screen::Function(answers.clone()), values);
            reply = ask(io, &mut missing).await?;
        }
        Ok(())
    };
    let lock = turns.as_ref().filter(|_| must_wait).and_then(|turns| turns.session.upgrade());
    let (Some(session), Some(turns), Some(lock)) = (session, &turns, lock) else { return work.await };
    let stand_in = Session::new(Log::empty((*session.log.reader.place).clone(), ""));
    // The place in the line is kept until the session is back, so that no later command gets that first.
    let in_turn = async { (turns.line.lock(io).await, work.await) };
    lock.lend(io, session, stand_in, in_turn).await.1
}

/// Gives the list of answers, or the key under which the driver keeps its promise of one.
async fn ask(io: &Io, texts: &mut Vec<String>) -> Result<Json> {
    if texts.is_empty() {
        return Ok(Json::of(texts));
    }
    texts.sort_unstable();
    texts.dedup();
    call(io, texts).await
}

async fn take(io: &Io, answers: &Answers, texts: Vec<String>, reply: Json) -> Result<()> {
    let reply = if reply.is_array() { reply } else { call(io, &reply).await? };
    let mut given = reply.items();
    for text in texts {
        let answer = given.next().and_then(|answer| answer.as_string());
        answers
            .add(text, answer.ok_or_else(|| failed("it must return text, which may be the text that it was given"))?);
    }
    Ok(())
}

async fn call(io: &Io, question: &dyn ToJson) -> Result<Json> {
    let args = Object::new().field("secrets", question).json();
    let reply = io.call(Callback::Policy, args, None, Some(TIMEOUT_MS)).await;
    Json::parse(reply.map_err(|failure| failed(&failure.message))?.unwrap_or_else(|| "[]".into()))
}

fn failed(cause: &str) -> Error {
    Error::new(Code::CallbackFailed, format!("The `secrets` function failed, so its text was not stored: {cause}"))
}
