//! The setting `secrets`: texts are *screened* on their way into the log.
//!
//! [`commit`] screens whatever a session writes. A command screens a value earlier only where it compares that with
//! what is stored, and screening it twice changes nothing.

mod function;
pub mod inputs;
pub mod live;
mod pass;

use std::rc::Rc;

pub use self::function::Turns;
pub use self::pass::Pass;
use super::Session;
use crate::effect::{Io, seldom};
use crate::error::{Code, Error, Result};
use crate::json::Json;
use crate::log::entry::{Draft, Entry, Kind};
use crate::secrets::Answers;

pub const SETTING: &str = "secrets";

/// Hands each value that is to be screened to the pass. It may be called more than once.
pub type Values<'a> = &'a mut dyn FnMut(&mut Pass);

/// What replaces secrets.
#[derive(Clone)]
pub enum Screen {
    Rules,
    Function(Rc<Answers>),
    /// The session has recorded that it has a function, and this command has none.
    LostFunction,
}

impl Screen {
    /// A function that the command has holds whatever another handle has recorded since.
    pub fn new(io: &Io, setting: &Json) -> Option<Self> {
        match &io.secrets {
            Some(answers) => Some(Self::Function(answers.clone())),
            None if setting.is_true() => Some(Self::Rules),
            None => setting.is_string().then_some(Self::LostFunction),
        }
    }

    pub async fn of(session: &mut Session, io: &Io) -> Result<Option<Self>> {
        if !may_be_on(session, io) {
            return Ok(None);
        }
        Ok(Self::new(io, &session.settings(io).await?.get(SETTING)))
    }

    /// Other commands may use `session` meanwhile.
    pub async fn apply(&self, io: &Io, session: Option<&mut Session>, values: Values<'_>) -> Result<()> {
        let missing = Pass::run(self, values);
        match self {
            Self::Rules => Ok(()),
            Self::Function(answers) => seldom(function::finish(io, session, answers, missing, values)).await,
            Self::LostFunction => {
                if missing.is_empty() {
                    Ok(())
                } else {
                    Err(lost_function())
                }
            }
        }
    }

    /// For what is about to be written, or to be paid for.
    pub fn require_usable(&self) -> Result<()> {
        if matches!(self, Self::LostFunction) { Err(lost_function()) } else { Ok(()) }
    }
}

fn lost_function() -> Error {
    let message = "The session's `secrets` is a function, which is not stored, and nothing is written without it. Pass \
                   that function, or set `secrets` to true or false.";
    Error::new(Code::MissingSettings, message)
}

/// False for a session that has never had the setting, which is all that such a session pays for it.
#[inline(always)]
pub fn may_be_on(session: &Session, io: &Io) -> bool {
    io.secrets.is_some() || session.log.state().settings.contains_key(SETTING)
}

/// Screens `values` as the session would store them. Other commands may run meanwhile, so decide nothing before it.
pub async fn screen(session: &mut Session, io: &Io, values: Values<'_>) -> Result<()> {
    if !may_be_on(session, io) {
        return Ok(());
    }
    seldom(async {
        match Screen::of(session, io).await? {
            Some(screen) => screen.apply(io, Some(session), values).await,
            None => Ok(()),
        }
    })
    .await
}

/// The settings `given`, screened as those very settings would have it.
pub async fn settings(io: &Io, session: Option<&mut Session>, recorded: &Json, given: &Json) -> Result<Json> {
    let (setting, mut given) = (if given.has(SETTING) { given } else { recorded }.get(SETTING), given.clone());
    if let Some(screen) = Screen::new(io, &setting) {
        seldom(screen.apply(io, session, &mut |pass| pass.settings(&mut given))).await?;
    }
    Ok(given)
}

/// [`Session::commit`], for a session that may have the setting.
pub async fn commit(session: &mut Session, io: &Io, written: Vec<Draft>) -> Result<Option<Vec<Rc<Entry>>>> {
    let (head, mut drafts) = (session.log.head(), written.clone());
    if let Some(screen) = Screen::of(session, io).await? {
        if !drafts.iter().all(|draft| matches!(draft.kind, Kind::Settings { .. } | Kind::Usage(_) | Kind::Receipt(_))) {
            screen.require_usable()?;
        }
        screen.apply(io, Some(session), &mut |pass| pass.drafts(&mut drafts)).await?;
    }
    if session.log.head() != head {
        return Ok(None);
    }
    let entries = session.commit_as_given(io, drafts).await?;
    // A receipt may have been put before them.
    for (entry, draft) in entries.iter().flatten().rev().zip(written.iter().rev()) {
        inputs::note(&mut session.own.written_inputs, entry, &draft.kind);
    }
    Ok(entries)
}
