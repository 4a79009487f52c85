//! Writes one conversation's steps into one session.

use std::mem::take;

use super::contents::{Details, Header, ImportStep, ImportStepKind, Position};
use super::existing::{EntryPurpose, Existing, Match, step_bill, step_hash};
use super::formats::ImportFormat;
use super::paths::Paths;
use crate::effect::{Io, seldom};
use crate::error::{Code, Error, Result};
use crate::json::{Json, Object, ToJson, floor_boundary};
use crate::limits::TITLE_BYTES_MAX;
use crate::log::bill::Bill;
use crate::log::entry::{Audience, CompactionEntry, Draft, Kind, MessageEntry};
use crate::log::{Log, Place};
use crate::model::message::{PartKind, Role};
use crate::session::secrets::SETTING;

const COPIES_PER_BATCH: usize = 256;

pub struct Destination {
    log: Log,
    format: ImportFormat,
    parent: Json,
    /// The setting that holds for this import.
    pub secrets: Json,
    existing: Existing,
    paths: Paths,
    /// The first position and `seq` of each run of steps whose entries follow each other.
    runs: Vec<(Position, u64)>,
    drafts: Vec<Draft>,
    /// The log says that an import is under way, or will with the next batch.
    is_copying: bool,
    /// Settings are written before each batch's first new step. Written after all of them, a change would make the
    /// imported token counts useless for sizing the next request, and would count as a break of the prefix.
    has_written_header: bool,
    pub added: u64,
}

pub fn address_taken(log: &Log, why: &str) -> Error {
    let address = log.reader.place.address.to_json();
    let message = format!("The session at {address} {why}. Import into another thread, or delete this one first.");
    Error::new(Code::SessionExists, message)
}

pub fn write_conflict() -> Error {
    let message = "Another writer changed the session during the import. Run the import again when it has finished.";
    Error::new(Code::WriteConflict, message)
}

pub async fn append(io: &Io, log: &mut Log, drafts: &mut Vec<Draft>) -> Result<()> {
    log.try_append(io, take(drafts)).await?.map(drop).ok_or_else(write_conflict)
}

fn provenance(format: ImportFormat, header: &Header) -> Json {
    Object::new().field("import", &format).optional("session", &header.source).json()
}

impl Destination {
    pub async fn open(
        io: &Io,
        place: &Place,
        format: ImportFormat,
        header: &Header,
        parent: Json,
        secrets: Json,
    ) -> Result<Self> {
        let (mut log, existing) = match Log::open(io, place).await? {
            Some(log) if log.head() < log.state().copies => {
                return Err(address_taken(&log, "is an unfinished copy of another"));
            }
            Some(log) => {
                let existing = Existing::read(io, &log).await?;
                (log, existing)
            }
            None => {
                let copy = Kind::Copy { source: provenance(format, header) };
                (Log::create(io, place, vec![copy.into()]).await?.ok_or_else(write_conflict)?, Existing::default())
            }
        };
        let (paths, runs, drafts, is_copying) = (Paths::default(), Vec::new(), Vec::new(), log.state().copying);
        let secrets = secrets.or(log.setting(io, SETTING).await?);
        Ok(Self {
            log,
            format,
            parent,
            secrets,
            existing,
            paths,
            runs,
            drafts,
            is_copying,
            has_written_header: false,
            added: 0,
        })
    }

    pub async fn write(&mut self, io: &Io, steps: Vec<ImportStep>, header: &Header) -> Result<()> {
        self.has_written_header = false;
        for step in steps {
            let hash = step_hash(&step.kind);
            let found = self.existing.next(&step.kind, hash);
            if let Match::Differs(seq) = found {
                seldom(self.replace_from(io, seq, &format!("line {}", step.stamp.line), header)).await?;
            }
            if let Some((seq, stated_at)) = self.existing.take_recounted() {
                seldom(self.correct_bill(io, seq, stated_at, Some(&step.kind))).await?;
            }
            self.paths.add(&step.kind);
            let seq = match found {
                Match::At(seq) => seq,
                _ => self.add(io, step, hash, header).await?,
            };
            let position = self.paths.end - 1;
            if self.original_seq(position) != Some(seq) {
                self.runs.push((position, seq));
            }
        }
        self.flush(io).await
    }

    pub async fn finish(&mut self, io: &Io, header: &Header) -> Result<()> {
        // A redo takes the undo out of opencode's export. Other files record both, so one without the rewind is older.
        if self.format == ImportFormat::Opencode
            && header.source.is_some()
            && let Some(seq) = self.existing.take_rewind_ahead()
        {
            seldom(self.replace_from(io, seq, "the input's end", header)).await?;
            self.added += 1;
        }
        if self.existing.is_ahead() {
            return if self.is_copying {
                Err(address_taken(&self.log, "holds an unfinished import of a longer file"))
            } else {
                Ok(())
            };
        }
        self.write_header(io, header);
        if self.is_copying {
            self.push(EntryPurpose::Other, None, Kind::Ready { source: provenance(self.format, header) });
        }
        self.flush(io).await
    }

    fn next_seq(&self) -> u64 {
        self.log.head() + self.drafts.len() as u64 + 1
    }

    fn push(&mut self, purpose: EntryPurpose, time: Option<u64>, kind: Kind) -> u64 {
        let seq = self.next_seq();
        self.drafts.push(Draft { id: Some(purpose.id(seq)), time, kind });
        seq
    }

    async fn flush(&mut self, io: &Io) -> Result<()> {
        append(io, &mut self.log, &mut self.drafts).await
    }

    fn original_seq(&self, position: Position) -> Option<u64> {
        let (start, seq) = self.runs.get(self.runs.partition_point(|(start, _)| *start <= position).checked_sub(1)?)?;
        Some(seq + u64::from(position - start))
    }

    /// The `seq` of the step's entry, or of its latest copy.
    fn seq(&self, position: Position) -> u64 {
        let original = self.original_seq(position).unwrap_or(1);
        self.existing.copies.get(&original).copied().unwrap_or(original)
    }

    fn start_copying(&mut self, header: &Header) {
        if !std::mem::replace(&mut self.is_copying, true) {
            self.push(EntryPurpose::Other, None, Kind::Copy { source: provenance(self.format, header) });
        }
    }

    async fn add(&mut self, io: &Io, step: ImportStep, hash: u32, header: &Header) -> Result<u64> {
        if !std::mem::replace(&mut self.has_written_header, true) {
            self.start_copying(header);
            self.write_header(io, header);
        }
        let kind = match step.kind {
            ImportStepKind::Message(parsed) => {
                let message = self.log.store_media(io, &parsed.message).await?;
                let Details { origin, audience, meta, .. } = parsed.details;
                let has_summary = parsed.message.parts.iter().any(|part| matches!(part.kind, PartKind::Summary(_)));
                let injected =
                    audience == Some(Audience::Model) && (parsed.message.role == Role::System || has_summary);
                MessageEntry { message, audience, injected, meta, ..MessageEntry::new(&parsed.message, origin) }.into()
            }
            ImportStepKind::Compaction { summary, tokens_before, is_restated, request, .. } => {
                let payload =
                    Object::new().flag("restated", is_restated).field("text", &summary).field("source", "model");
                let payload = payload.optional("tokensBefore", &tokens_before).field("imported", &self.format);
                let payload = payload.list("requests", request.as_slice()).json();
                Kind::Compaction(CompactionEntry { first_kept: self.first_kept(self.paths.end - 1), payload })
            }
            ImportStepKind::Branch(from) => seldom(self.return_to(io, from)).await?,
            ImportStepKind::Kept { kind, line } => {
                Kind::Custom { name: format!("{}:{kind}", self.format.as_str()), data: line }
            }
        };
        self.added += 1;
        // A response that is not sent cannot end its turn by itself.
        let ends = match &kind {
            Kind::Message(message) if !message.is_context() => message.ends,
            _ => None,
        };
        let seq = self.push(EntryPurpose::Step(hash), step.stamp.time_ms, kind);
        if let Some(status) = ends {
            self.push(EntryPurpose::Other, step.stamp.time_ms, Kind::TurnEnd(status));
        }
        Ok(seq)
    }

    /// The first `seq` that the compaction at `position` keeps. That compaction must be the next entry.
    fn first_kept(&self, position: Position) -> u64 {
        let first_kept = self.paths.compactions.get(&position).filter(|first_kept| **first_kept < position);
        first_kept.map_or(self.next_seq() + 1, |first_kept| self.seq(*first_kept))
    }

    /// Makes the session what it was at `position`, and gives the entry that completes that.
    async fn return_to(&mut self, io: &Io, position: Position) -> Result<Kind> {
        self.flush(io).await?;
        let is_undone = |position: &Position| self.log.state().is_rewound(self.seq(*position));
        let undone: Vec<Position> = self.paths.leading_to(position).take_while(is_undone).collect();
        let last_standing = self.paths.leading_to(position).nth(undone.len());
        let rewind = self.log.rewind(io, last_standing.map_or(1, |position| self.seq(position))).await?;
        if undone.is_empty() {
            return Ok(rewind);
        }
        // A branch that was left is taken up again as a copy, since a switch would shut out older releases.
        let copied: Vec<_> = undone.iter().map(|position| self.seq(*position)).collect();
        self.push(EntryPurpose::Other, None, rewind.replacing(&|version| copied.contains(&version.seq)));
        for position in undone.into_iter().rev() {
            let original = self.original_seq(position).unwrap_or(1);
            let mut entry = self.log.reader.entry(io, original).await?;
            if let Kind::Compaction(compaction) = &mut entry.kind {
                compaction.first_kept = self.first_kept(position);
            }
            let copy = self.push(EntryPurpose::Copy(original as u32), Some(entry.time), entry.kind);
            self.existing.copies.insert(original, copy);
            if self.drafts.len() >= COPIES_PER_BATCH {
                self.flush(io).await?;
            }
        }
        Ok(Kind::Custom { name: format!("{}:branch", self.format.as_str()), data: Json::NULL })
    }

    /// The file differs from what was imported of it: its last response has grown, say, or a line was mended.
    async fn replace_from(&mut self, io: &Io, seq: u64, place: &str, header: &Header) -> Result<()> {
        if header.source.is_none() || header.source != self.existing.source {
            return Err(address_taken(
                &self.log,
                &format!("holds another conversation, or only a part of this one: entry {seq} differs from {place}"),
            ));
        }
        if self.existing.last_appended_message >= seq {
            return Err(address_taken(
                &self.log,
                &format!("has gone on since it was imported, and {place} has changed"),
            ));
        }
        self.start_copying(header);
        let kind = self.return_to(io, self.paths.end).await?;
        self.push(EntryPurpose::Replaces(seq as u32), None, kind.replacing(&|version| version.seq >= seq));
        // The file's own version of these responses follows, and they were billed once.
        for (seq, stated_at) in take(&mut self.existing.replaced_bills) {
            self.correct_bill(io, seq, stated_at, None).await?;
        }
        Ok(())
    }

    /// Withdraws what the entry `stated_at` counts for the one at `seq`, and counts what `step` says in its place.
    async fn correct_bill(&mut self, io: &Io, seq: u64, stated_at: u64, step: Option<&ImportStepKind>) -> Result<()> {
        let stated = self.log.reader.entry(io, stated_at).await?;
        let (old, new) = (Bill::of(&stated), step.and_then(step_bill));
        let Some(Bill { purpose, dialect, .. }) = old.as_ref().or(new.as_ref()) else { return Ok(()) };
        let (purpose, dialect) = (*purpose, *dialect);
        let [withdrawn, requests] = [old, new].map(|bill| bill.map(|bill| bill.requests).unwrap_or_default());
        let bill = Bill { purpose, dialect, requests, corrects: Some(seq), withdrawn };
        self.push(EntryPurpose::Other, Some(stated.time), bill.into());
        Ok(())
    }

    /// Records the settings and the title that are new, unless the user has set them.
    fn write_header(&mut self, io: &Io, header: &Header) {
        let title = header.title.as_deref().map(|title| floor_boundary(title, TITLE_BYTES_MAX));
        let is_model_chosen = self.existing.chosen.contains("model");
        let mut changed = Object::new();
        let settings = header.settings(&io.catalog).with("parent", &self.parent).with(SETTING, &self.secrets);
        for (name, value) in settings.with("window", &settings.get("window")).entries() {
            let is_overruled = is_model_chosen && matches!(&*name, "dialect" | "window");
            changed = changed.optional(&name, &(!is_overruled && self.is_changed(&name, &value)).then_some(value));
        }
        let changed = changed.json();
        if changed.entries().next().is_some() {
            self.start_copying(header);
            self.push(EntryPurpose::Other, None, Kind::Settings { changed, differs_at: None });
        }
        if let Some(title) = title.filter(|title| self.is_changed("title", &Json::of(title))) {
            self.push(EntryPurpose::Other, None, Kind::Title(title.into()));
        }
    }

    fn is_changed(&mut self, name: &str, value: &Json) -> bool {
        let Existing { chosen, imported, .. } = &mut self.existing;
        // A window that was recorded for one model must not outlast that model.
        let is_given = !value.is_null() || name == "window";
        let is_changed =
            is_given && !chosen.contains(name) && imported.get(name).unwrap_or(const { &Json::NULL }) != value;
        if is_changed {
            imported.insert(name.into(), value.clone());
        }
        is_changed
    }
}
