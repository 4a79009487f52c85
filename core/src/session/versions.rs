//! The alternatives that regenerations and edits have left: naming them in the transcript, and going back to one.

use std::rc::Rc;

use super::Session;
use super::row::Row;
use crate::effect::Io;
use crate::error::{Code, Error, Result};
use crate::json::ToJson;
use crate::log::entry::Entry;
use crate::log::{Log, Slot, Slots, Version};

/// How many rewinds an error looks at for the versions that it names.
const NAMED_SLOTS_MAX: usize = 8;

/// What reading a page of the transcript has come across, so that its versions seldom need a read of their own.
#[derive(Default)]
pub struct Seen {
    /// Each message that takes a slot, also those just outside the page.
    pub messages: Vec<u64>,
    pub rewinds: Vec<Rc<Entry>>,
}

/// Gives each of `rows` its `versions`.
pub async fn name(log: &Log, io: &Io, rows: &mut [Row], Seen { mut messages, rewinds }: Seen) -> Result<()> {
    messages.sort_unstable();
    let (mut slots, state) = (Slots::new(log, io, rewinds), log.state());
    for row in rows {
        let Ok(at) = messages.binary_search(&row.seq) else { continue };
        let after = match at.checked_sub(1) {
            Some(before) => messages[before],
            None if state.rewound_between(0, row.seq).is_empty() => 0,
            None => slots.before(row.seq).await?,
        };
        let versions = slots.versions(Slot { after, held: Some(row.seq) }).await?;
        row.versions = if versions.len() > 1 { seqs(&versions) } else { Vec::new() };
    }
    Ok(())
}

fn seqs(versions: &[Version]) -> Vec<u64> {
    versions.iter().map(|version| version.seq).collect()
}

/// A message that has its slot to itself is no version.
fn offers_choice(slot: Slot, versions: &[Version]) -> bool {
    versions.iter().any(|version| Some(version.seq) != slot.held)
}

/// Makes the version at `seq` the one that stands.
pub async fn switch_to(session: &mut Session, io: &Io, seq: u64) -> Result<()> {
    loop {
        let mut slots = Slots::new(&session.log, io, Vec::new());
        let found = if (1..=session.log.head()).contains(&seq) { slots.find(seq).await? } else { None };
        let wanted = found.filter(|(slot, versions)| offers_choice(*slot, versions));
        let wanted = wanted.and_then(|(slot, versions)| Some((slot, *versions.iter().find(|own| own.seq == seq)?)));
        let Some((slot, version)) = wanted else { return Err(no_version(&session.log, &mut slots, seq).await?) };
        if slot.held == Some(seq) {
            return Ok(());
        }
        let switch = slots.switch(slot, version).await?.ok_or_else(|| {
            let message =
                format!("Version {seq} cannot be restored, since the log is damaged after it. Choose another.");
            Error::new(Code::LogDamaged, message)
        })?;
        if session.commit(io, vec![switch.into()]).await?.is_some() {
            return Ok(());
        }
    }
}

/// Names the versions of the places that lie nearest to `seq`.
async fn no_version(log: &Log, slots: &mut Slots<'_>, seq: u64) -> Result<Error> {
    let state = log.state();
    let mut places: Vec<_> = state.rewound.iter().chain(&state.switched).map(|(start, _)| *start).collect();
    places.sort_unstable();
    let first = places.partition_point(|place| *place <= seq).saturating_sub(NAMED_SLOTS_MAX / 2);
    let near = places.iter().skip(first.min(places.len().saturating_sub(NAMED_SLOTS_MAX))).take(NAMED_SLOTS_MAX);
    let mut lists = Vec::new();
    for place in near {
        let slot = slots.at(*place).await?;
        let versions = slots.versions(slot).await?;
        lists.extend(offers_choice(slot, &versions).then(|| seqs(&versions)));
    }
    lists.dedup();
    let named = lists.iter().map(ToJson::to_json).collect::<Vec<_>>().join(", ");
    let message = match (lists.is_empty(), places.len() > NAMED_SLOTS_MAX) {
        (true, false) => "The conversation has none: a regeneration or an edit leaves them.".into(),
        (true, true) => "Take one from the `versions` of a row of the transcript.".into(),
        (false, false) => format!("The versions are {named}."),
        (false, true) => format!("The nearest are {named}, and the rows of the transcript name all in `versions`."),
    };
    let error = Error::new(Code::UnknownEntry, format!("Entry {seq} is not a version. {message}"));
    Ok(error.with_details(serde_json::json!({ "versions": lists })))
}
