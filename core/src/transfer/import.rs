//! The command `import`.

use super::formats::{Format, Reader};
use super::restore::restore;
use super::source::{Source, unknown_format};
use super::writer::Writer;
use crate::address::Address;
use crate::dialect::Dialect;
use crate::engine::Io;
use crate::error::Result;
use crate::json::{Json, Object};
use crate::log::Place;
use crate::table::Table;

struct Import {
    place: Place,
    parent: Json,
    dialect: Option<Dialect>,
    writers: Table<usize, Box<Writer>>,
    /// The other sessions that the file holds, by their place in it.
    children: Table<usize, Address>,
    added: u64,
}

pub fn dialect_argument(args: &Json) -> Result<Option<Dialect>> {
    crate::args::word(args, "dialect", Dialect::WORDS, Dialect::from_json)
}

pub async fn import(io: &Io, args: &Json) -> Result<Object> {
    let place = Place::from_args(args)?;
    let dialect = dialect_argument(args)?;
    let parent = Json::of(&args.get("parent").present().map(|parent| Address::parse(&parent)).transpose()?);
    let mut source = Source::open(io).await?;
    let mut import = Import { place, parent, dialect, writers: Table::default(), children: Table::default(), added: 0 };
    match source.format.reader(dialect) {
        Some(mut reader) => import.run(io, &mut source, &mut *reader).await?,
        None => import.added = Box::pin(restore(io, &import.place, &mut source)).await?,
    }
    let result = Object::new().field("address", &import.place.address).field("added", &import.added);
    Ok(source.describe(result).field("children", &import.children.values().collect::<Vec<_>>()))
}

impl Import {
    async fn run(&mut self, io: &Io, source: &mut Source, reader: &mut dyn Reader) -> Result<()> {
        // Even an empty list makes a session.
        source.imported.header();
        loop {
            let has_more = source.read(io, reader).await?;
            require_messages(source)?;
            // Sub-agents come last, and are finished before the session that started them.
            for at in (0..source.imported.conversations.rows().len()).rev() {
                let number = source.imported.conversations.rows()[at].0;
                self.write(io, source, number).await?;
            }
            source.report_progress(io, self.added);
            if !has_more {
                return Ok(());
            }
        }
    }

    fn place(&self, suffix: &str) -> Result<Place> {
        let address = Json::of(&self.place.address).with("thread", &format!("{}{suffix}", self.place.address.thread));
        Ok(Place { address: Address::parse(&address)?, ..self.place.clone() })
    }

    async fn write(&mut self, io: &Io, source: &mut Source, number: usize) -> Result<()> {
        let conversations = &mut source.imported.conversations;
        let Some(conversation) = conversations.get_mut(&number) else { return Ok(()) };
        if conversation.steps.is_empty() && !conversation.has_ended {
            return Ok(());
        }
        conversation.header.dialect = self.dialect.or(conversation.header.dialect);
        let (place, header) = (self.place(&conversation.suffix)?, &conversation.header);
        let mut writer = match self.writers.remove(&number) {
            Some(writer) => writer,
            None => {
                let parent = if conversation.is_subagent { Json::of(&self.place.address) } else { self.parent.clone() };
                Box::new(Writer::open(io, &place, source.format, header, parent).await?)
            }
        };
        let added_before = writer.added;
        writer.write(io, std::mem::take(&mut conversation.steps), header).await?;
        self.added += writer.added - added_before;
        if conversation.has_ended {
            writer.finish(io, header).await?;
            if number > 0 {
                self.children.insert(number, place.address);
            }
            conversations.remove(&number);
        } else {
            self.writers.insert(number, writer);
        }
        Ok(())
    }
}

/// Refuses, before anything is stored, a list that only looked like one of messages.
pub fn require_messages(source: &Source) -> Result<()> {
    let imported = &source.imported;
    let is_list = matches!(source.format, Format::Messages | Format::Request);
    let has_steps = imported.conversations.values().any(|conversation| !conversation.steps.is_empty());
    if !is_list || !has_steps || imported.counts.messages > 0 {
        return Ok(());
    }
    let why = imported.damage.listed.first().map(|first| format!("Line {}: {}", first.line(), first.message));
    Err(unknown_format(&why.unwrap_or_else(|| "Its list holds no messages.".into())))
}
