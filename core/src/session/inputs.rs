//! Gathers from the log what a request is made from.

use std::rc::Rc;

use super::job::{Job, Revision};
use super::one_off::once;
use super::preliminaries::Preliminaries;
use super::{Session, compaction, container, learnt};
use crate::effect::Io;
use crate::error::Result;
use crate::log::entry::Kind;
use crate::model::item::Item;
use crate::model::passage::Passages;
use crate::provider::dialect;
use crate::request::{Context, Inputs, LogPosition};

/// The inputs of a request for `job`, as of the head that this handle knows.
pub async fn gather(session: &mut Session, io: &Io, job: &Job) -> Result<Inputs> {
    // The overrides are applied again, since another handle may have recorded others while a summariser ran.
    let (own, settings) = job.settings(&session.settings(io).await?)?;
    let mut context = if job.dry_run {
        let Preliminaries { context, entries } = Preliminaries::of(session, io, job).await?;
        with_appended(context, session.log.head(), entries)?
    } else {
        session.context(io, &settings).await?
    };
    if !job.revisions.is_empty() {
        revise(&mut context, &job.revisions);
    }
    let is_elsewhere = !job.once.is_null() && once::is_elsewhere(&own, &settings);
    if !job.once.is_null() && once::has_other_prompt(&own, &settings) {
        // The provider's counts include the session's own prompt.
        context.rewritten_at = session.log.head() + 1;
    }
    let (target, options) = (session.target(&settings)?, session.caches.options(&settings)?);
    // A history that is kept elsewhere does not say which responses had a `context`. This caller's are likely to.
    if session.stored.is_some() && !job.context.is_none() && target.profile.binds_reasoning {
        learnt::flag_unhashed_responses(&mut context);
    }
    session.own.warn_if_assumed(io, &target);
    let (state, branch) = (session.log.state(), session.log.branch());
    let is_cold = options.idle_ms.is_some_and(|life| compaction::idle_ms(&session.log, io.now_ms()) >= Some(life));
    let mut inputs = Inputs {
        is_cold,
        transient: job.context.for_target(&target, session.own.opened_dialect.or(own.dialect()))?,
        window: target.profile.window.unwrap_or_default(),
        bytes_max: target.profile.body_bytes_max,
        tokens_max: None,
        refused_tools: Vec::new(),
        target,
        options,
        context,
        pins: branch.whole_pins(),
        position: LogPosition { head: state.head, first_kept: branch.first_kept, compaction: branch.compaction },
        estimate_per_count: session.own.estimate_per_count.filter(|_| !is_elsewhere),
    };
    if job.is_for_framework {
        Rc::make_mut(&mut inputs.options).recall = false;
        let target = Rc::make_mut(&mut inputs.target);
        let stated = settings.get("profile").get("cacheMarkers").as_bool();
        target.profile.cache_markers |= stated.is_none() && target.provider().marks_for_framework(&target.profile);
    }
    container::continue_in(&mut inputs, io.now_ms());
    if !state.remedies.is_empty() || !job.trial.is_empty() {
        learnt::apply(&mut inputs, state, &settings.get("profile"), &job.trial);
    }
    Ok(inputs)
}

fn revise(context: &mut Context, revisions: &[Revision]) {
    let Context { pinned, items, part_pins, kept_request, .. } = context;
    let revision = |seq: u64| revisions.binary_search_by_key(&seq, |own| own.seq).ok().map(|at| &revisions[at]);
    // What was pinned of a message is not known to be in the new one.
    pinned.retain(|item| {
        revision(item.seq).is_none() || part_pins.of(item.seq).is_none() || kept_request.contains(&item.seq)
    });
    revisions.iter().for_each(|revision| part_pins.set(revision.seq, &Passages::default()));
    for items in [pinned, Rc::make_mut(items)] {
        items.retain_mut(|item| match revision(item.seq).map(|revision| &revision.message) {
            Some(Some(message)) => {
                let Item { answers, is_error, turn, .. } = **item;
                *item = Rc::new(Item { answers, is_error, turn, ..Item::new(item.seq, message.clone()) });
                true
            }
            Some(None) => false,
            None => true,
        });
    }
}

/// `context` as it would be with `entries` appended after `head`.
fn with_appended(mut context: Context, head: u64, entries: Vec<Kind>) -> Result<Context> {
    for (seq, kind) in (head + 1..).zip(entries) {
        let Kind::Message(entry) = kind else { continue };
        let item = Item::new(seq, dialect::parse(entry.dialect, &entry.message)?);
        let (answers, is_error) = (entry.result.as_ref().map(|result| result.call), entry.is_error());
        Rc::make_mut(&mut context.items).push(Rc::new(Item { answers, is_error, ..item }));
    }
    Ok(context)
}
