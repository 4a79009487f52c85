//! The session as of one head, measured: what every step of a compaction starts from.

use std::rc::Rc;

use super::options::Options;
use super::plan::{Limits, Plan, Step, next_step};
use super::record::Trigger;
use super::span::{Author, Span, Written};
use super::view::{Scale, Shown, View};
use crate::effect::Io;
use crate::json::Object;
use crate::model::error::{Code, Error, Result};
use crate::model::item::Item;
use crate::model::message::Role;
use crate::session::Session;
use crate::session::prepare::{Frame, Job};

pub struct Survey {
    pub frame: Frame,
    pub options: Rc<Options>,
    pub limits: Limits,
    pub view: View,
    pub shown: Shown,
    /// What the caller's `countTokens` makes of `shown`, once it has been asked.
    pub counted: Option<u64>,
}

impl Survey {
    pub async fn of(session: &mut Session, io: &Io, job: &Job) -> Result<Self> {
        let frame = session.frame(io, job).await?;
        Self::measure(session, frame)
    }

    fn measure(session: &mut Session, frame: Frame) -> Result<Self> {
        let options = session.caches.compaction.options(&frame.settings)?;
        let limits = Limits::of(&frame, session.own.estimate_per_count);
        let view = View::of(&frame, &session.log.branch().pins);
        let shown = scale(session, &frame, &options).weigh(&view);
        Ok(Self { frame, options, limits, view, shown, counted: None })
    }

    pub fn scale<'a>(&'a self, session: &'a mut Session) -> Scale<'a> {
        scale(session, &self.frame, &self.options)
    }

    pub fn step(&self, session: &mut Session, can_summarize: bool) -> Step {
        next_step(&mut self.scale(session), &self.view, &self.shown, self.limits, can_summarize)
    }

    /// Goes on with `view` as if it had been recorded.
    pub fn assume(&mut self, session: &mut Session, mut view: View) {
        for item in view.messages[view.held..].iter_mut().filter(|item| item.message.role == Role::Assistant) {
            if item.origin.prefix.is_none() && !item.prefix_rewritten {
                *item = Rc::new(Item { key: !item.key, prefix_rewritten: true, ..(**item).clone() });
            }
        }
        let shown = self.scale(session).weigh(&view);
        (self.view, self.shown, self.counted) = (view, shown, None);
    }

    pub fn trigger(&self) -> Trigger {
        match self.frame.tokens_max {
            _ if self.limits.is_heavy(&self.shown) => Trigger::Bytes,
            Some(_) => Trigger::Overflow,
            None => Trigger::Threshold,
        }
    }

    /// Whether a request can go while a summary is still being written.
    pub fn has_slack(&self) -> bool {
        let Self { limits, shown, view, options, .. } = self;
        let trigger = options.budget(limits.window, limits.tokens, shown.measure.fixed).trigger;
        shown.measure.tokens <= trigger.midpoint(limits.tokens) && view.evicted == 0 && !limits.is_heavy(shown)
    }

    pub fn plan(&self, session: &mut Session) -> Plan<'_> {
        Plan::new(&self.scale(session), &self.view, &self.shown, self.limits)
    }

    pub async fn span(&self, session: &mut Session, io: &Io, cut: (usize, Trigger), is_read: bool) -> Result<Span> {
        let mut span = Span::new(&self.plan(session), &self.view, &session.log, &self.options, cut);
        span.gather(io, &session.log, &self.view, is_read).await?;
        Ok(span)
    }

    pub fn write(&self, session: &mut Session, span: &Span, author: &Author) -> Option<Written> {
        span.write(&mut self.scale(session), &self.view, &self.shown, author)
    }
}

fn scale<'a>(session: &'a mut Session, frame: &'a Frame, options: &'a Options) -> Scale<'a> {
    Scale { target: &frame.target, options, meter: &mut session.caches.meter, cache: &mut session.caches.compaction }
}

/// The size of the context as it stands, before any compaction that is due, and the window.
pub async fn tokens(session: &mut Session, io: &Io) -> Result<(u64, u64)> {
    let survey = Survey::of(session, io, &Job { dry_run: true, ..Job::default() }).await?;
    Ok((survey.shown.measure.tokens, survey.limits.window))
}

pub fn overflow(Survey { limits, shown, view, options, frame, .. }: &Survey, bytes: u64) -> Error {
    let (fixed, pinned) = (shown.fixed_tokens(view), shown.weight(view, &|seq| view.pins.contains(&seq)));
    let (tokens, Limits { window, reserve, tokens: limit, .. }) = (shown.measure.tokens, limits);
    let cause = match tokens > *limit || view.evicted > 0 {
        true => format!(
            "The request has {tokens} tokens, and {limit} fit in a window of {window} with {reserve} kept for output. \
             The system prompt and tools take {fixed}, and pinned messages {pinned}."
        ),
        false => format!("The request's body has {bytes} bytes, and the limit is {}.", frame.bytes_max),
    };
    let remedy = match options.enabled {
        true => "Compaction cannot make it fit: shorten or unpin what must stay, lower `maxOutput`, or raise `window`.",
        false => "Compaction is switched off: switch it on, or call `compact`.",
    };
    let sizes = Object::new().field("tokens", &tokens).field("limit", limit).field("window", window);
    let parts = sizes.field("reserve", reserve).field("fixed", &fixed).field("pinned", &pinned);
    Error::new(Code::ContextOverflow, format!("{cause} {remedy}"))
        .with_details(parts.field("bytes", &bytes).field("bytesMax", &frame.bytes_max))
}
