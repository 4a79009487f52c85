//! Reads an input, and writes each conversation in it into a session.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::contents::{Contents, Conversation};
use super::counts::ImportCounts;
use super::destination::Destination;
use super::formats::{FormatReader, ImportFormat};
use super::restore::restore;
use super::screening;
use super::source::{Source, unknown_format};
use crate::effect::{Io, both, seldom};
use crate::error::Result;
use crate::json::Json;
use crate::log::Place;
use crate::model::address::Address;
use crate::model::damage::Damage;
use crate::model::dialect::Dialect;
use crate::session::secrets::Screen;

/// The outcome of `import`. docs/import.md describes the formats and the counts.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Imported {
    /// The session of the input's main conversation.
    #[serde(serialize_with = "Address::without_absent_parts")]
    pub address: Address,
    /// The messages, compactions, branches and kept lines that this run wrote, in all sessions.
    pub added: u64,
    /// What the input was taken for.
    pub format: ImportFormat,
    /// What the whole input holds.
    pub counts: ImportCounts,
    /// The records that are no messages, by kind.
    pub kept: BTreeMap<String, u64>,
    /// The first of the places that could not be read.
    pub damage: Vec<Damage>,
    /// How many there were in all.
    pub damaged: u64,
    /// What is unusual in the input, but no damage.
    pub notes: Vec<Damage>,
    /// The sessions made for the sub-agents and the further conversations that the input held.
    #[serde(serialize_with = "Address::without_absent_parts")]
    pub children: Vec<Address>,
}

struct Importer {
    place: Place,
    format: ImportFormat,
    parent: Option<Address>,
    dialect: Option<Dialect>,
    /// The option, or `null`.
    secrets: Json,
    /// The conversations that have not ended, by their number in the file.
    destinations: FxHashMap<usize, Destination>,
    /// The other sessions that the file holds, by the same numbers.
    children: BTreeMap<usize, Address>,
    added: u64,
    writes: bool,
}

pub async fn import(
    io: &Io,
    place: Place,
    dialect: Option<Dialect>,
    parent: Option<Address>,
    secrets: Json,
) -> Result<Imported> {
    read(io, place, dialect, parent, secrets, true).await
}

/// What [`import`] says of an input that has been imported already.
pub async fn read_only(io: &Io, place: Place, dialect: Option<Dialect>) -> Result<Imported> {
    read(io, place, dialect, None, Json::NULL, false).await
}

async fn read(
    io: &Io,
    place: Place,
    dialect: Option<Dialect>,
    parent: Option<Address>,
    secrets: Json,
    writes: bool,
) -> Result<Imported> {
    let mut source = Source::open(io).await?;
    let format = source.format;
    let mut importer = Importer {
        place,
        format,
        parent,
        dialect,
        secrets,
        destinations: FxHashMap::default(),
        children: BTreeMap::new(),
        added: 0,
        writes,
    };
    match format.reader(dialect) {
        Some(mut reader) => importer.run(io, &mut source, &mut *reader).await?,
        None if !writes => {}
        None => {
            if importer.parent.is_some() {
                io.warn("An export is copied as it is, so `parent` is not used. Pass it to `open` instead.");
            }
            let screen = Screen::new(io, &importer.secrets).map(screening::ExportScreen::new);
            importer.added = restore(io, &importer.place, &mut source, screen).await?;
        }
    }
    let Contents { counts, kept, damage, notes, .. } = source.contents;
    Ok(Imported {
        address: importer.place.address,
        added: importer.added,
        format,
        counts,
        kept,
        damage: damage.listed,
        damaged: damage.total,
        notes: notes.into_list(),
        children: importer.children.into_values().collect(),
    })
}

impl Importer {
    async fn run(&mut self, io: &Io, source: &mut Source, reader: &mut dyn FormatReader) -> Result<()> {
        // Even an empty list makes a session.
        source.contents.header();
        let (mut batch, mut has_more) = (Vec::new(), true);
        while has_more || !batch.is_empty() {
            // The next batch is read while the store takes this one.
            let read = async { Ok(has_more && source.read(io, reader).await?) };
            let ((), read): (_, Result<_>) = both(self.write_batch(io, batch), read).await?;
            has_more = read?;
            source.report_progress(io, self.added);
            require_messages(source)?;
            batch = source.contents.take_batch(self.dialect);
        }
        Ok(())
    }

    async fn write_batch(&mut self, io: &Io, mut batch: Vec<(usize, Conversation)>) -> Result<()> {
        // Sub-agents come last, and are finished before the session that started them.
        while let Some((number, conversation)) = batch.pop() {
            self.write(io, number, conversation).await?;
        }
        Ok(())
    }

    /// The longer thread id is checked again, since it may be over the limit.
    fn place(&self, suffix: &str) -> Result<Place> {
        let address = Json::of(&self.place.address).with("thread", &format!("{}{suffix}", self.place.address.thread));
        Ok(self.place.at(Address::parse(&address)?))
    }

    async fn write(&mut self, io: &Io, number: usize, mut conversation: Conversation) -> Result<()> {
        let place = self.place(&conversation.suffix)?;
        if conversation.has_ended && number > 0 {
            self.children.insert(number, place.address.clone());
        }
        if !self.writes {
            return Ok(());
        }
        let mut destination = match self.destinations.remove(&number) {
            Some(destination) => destination,
            None => {
                let parent = if conversation.is_subagent { Some(&self.place.address) } else { self.parent.as_ref() };
                Destination::open(
                    io,
                    &place,
                    self.format,
                    &conversation.header,
                    Json::of(&parent),
                    self.secrets.clone(),
                )
                .await?
            }
        };
        if let Some(screen) = Screen::new(io, &destination.secrets) {
            seldom(screening::conversation(io, &screen, &mut conversation)).await?;
        }
        let header = &conversation.header;
        let added_before = destination.added;
        destination.write(io, conversation.steps, header).await?;
        if conversation.has_ended {
            destination.finish(io, header).await?;
        }
        self.added += destination.added - added_before;
        if !conversation.has_ended {
            self.destinations.insert(number, destination);
        }
        Ok(())
    }
}

/// Refuses, before anything is stored, a list that only looked like one of messages.
pub fn require_messages(source: &Source) -> Result<()> {
    let contents = &source.contents;
    let is_list = matches!(source.format, ImportFormat::Messages | ImportFormat::Request);
    let has_steps = contents.conversations.values().any(|conversation| !conversation.steps.is_empty());
    if !is_list || !has_steps || contents.has_messages {
        return Ok(());
    }
    let why = contents
        .damage
        .listed
        .first()
        .map(|first| format!("Line {}: {}", first.line.unwrap_or_default(), first.message));
    Err(unknown_format(&why.unwrap_or_else(|| "Its list holds no messages.".into())))
}
