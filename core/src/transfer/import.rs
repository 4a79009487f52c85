//! The command `import`.

use super::contents::Conversation;
use super::destination::Destination;
use super::formats::{Format, FormatReader};
use super::restore::restore;
use super::source::{Source, unknown_format};
use crate::effect::{Io, both};
use crate::json::{Json, Object};
use crate::log::Place;
use crate::model::address::Address;
use crate::model::dialect::Dialect;
use crate::model::error::Result;
use std::collections::BTreeMap;

struct Import {
    place: Place,
    format: Format,
    parent: Json,
    dialect: Option<Dialect>,
    destinations: BTreeMap<usize, Destination>,
    /// The other sessions that the file holds, by their place in it.
    children: BTreeMap<usize, Address>,
    added: u64,
}

pub fn dialect_argument(args: &Json) -> Result<Option<Dialect>> {
    crate::model::args::word(args, "dialect", Dialect::WORDS, Dialect::from_json)
}

pub async fn import(io: &Io, args: &Json) -> Result<Object> {
    let place = Place::from_args(args)?;
    let dialect = dialect_argument(args)?;
    let parent = Json::of(&args.get("parent").present().map(|parent| Address::parse(&parent)).transpose()?);
    let mut source = Source::open(io).await?;
    let mut import = Import {
        place,
        format: source.format,
        parent,
        dialect,
        destinations: BTreeMap::default(),
        children: BTreeMap::default(),
        added: 0,
    };
    match source.format.reader(dialect) {
        Some(mut reader) => import.run(io, &mut source, &mut *reader).await?,
        None => import.added = Box::pin(restore(io, &import.place, &mut source)).await?,
    }
    let result = Object::new().field("address", &import.place.address).field("added", &import.added);
    Ok(source.describe(result).field("children", &import.children.values().collect::<Vec<_>>()))
}

impl Import {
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

    fn place(&self, suffix: &str) -> Result<Place> {
        let address = Json::of(&self.place.address).with("thread", &format!("{}{suffix}", self.place.address.thread));
        Ok(Place { address: Address::parse(&address)?, ..self.place.clone() })
    }

    async fn write(&mut self, io: &Io, number: usize, conversation: Conversation) -> Result<()> {
        let (place, header) = (self.place(&conversation.suffix)?, &conversation.header);
        let mut destination = match self.destinations.remove(&number) {
            Some(destination) => destination,
            None => {
                let parent = if conversation.is_subagent { Json::of(&self.place.address) } else { self.parent.clone() };
                Destination::open(io, &place, self.format, header, parent).await?
            }
        };
        let added_before = destination.added;
        destination.write(io, conversation.steps, header).await?;
        self.added += destination.added - added_before;
        if conversation.has_ended {
            destination.finish(io, header).await?;
            if number > 0 {
                self.children.insert(number, place.address);
            }
        } else {
            self.destinations.insert(number, destination);
        }
        Ok(())
    }
}

/// Refuses, before anything is stored, a list that only looked like one of messages.
pub fn require_messages(source: &Source) -> Result<()> {
    let contents = &source.contents;
    let is_list = matches!(source.format, Format::Messages | Format::Request);
    let has_steps = contents.conversations.values().any(|conversation| !conversation.steps.is_empty());
    if !is_list || !has_steps || contents.counts.messages > 0 {
        return Ok(());
    }
    let why = contents.damage.listed.first().map(|first| format!("Line {}: {}", first.line(), first.message));
    Err(unknown_format(&why.unwrap_or_else(|| "Its list holds no messages.".into())))
}
