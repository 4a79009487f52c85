//! Pulls the input, tells its format, and hands its values to that format's reader.

use std::collections::VecDeque;

use super::formats::{Format, Reader};
use super::imported::{Imported, Stamp};
use super::input::{Piece, Values};
use crate::effect::{Effect, Failure, FailureKind, Io, Reply};
use crate::json::Object;
use crate::model::error::{Code, Error, Result};

/// The format must show within this much of the input.
const UNKNOWN_PIECES_MAX: usize = 1000;
const UNKNOWN_BYTES_MAX: usize = 16 << 20;
/// About as much is read, and then written, at a time. A file store reads a whole batch for any record of it.
pub const BATCH_BYTES: usize = 512 << 10;
/// What a value costs beyond its text, so that batches of tiny ones are bounded too.
const VALUE_OVERHEAD_BYTES: usize = 256;

pub struct Source {
    pub format: Format,
    pub imported: Imported,
    pub bytes: u64,
    values: Values,
    /// Read while the format was not known yet.
    early: VecDeque<(u64, Piece)>,
    has_ended: bool,
}

/// The failure of the stream that is imported from, or exported to.
pub fn stream_failed(action: &str, failure: Failure) -> Error {
    let code = if failure.kind == FailureKind::Aborted { Code::Aborted } else { Code::CallbackFailed };
    Error::new(code, format!("Failed to {action}: {}. Run the command again.", failure.message.trim_end_matches('.')))
}

pub fn unknown_format(why: &str) -> Error {
    let known = "Turnlog reads pi, Claude Code, Codex and Gemini CLI sessions, lists of messages, request bodies and \
                 its own exports, as JSON or JSON Lines";
    Error::new(Code::UnknownFormat, format!("The input is no transcript. {why} {known}."))
}

impl Source {
    /// Reads as far as the first value that shows the format.
    pub async fn open(io: &Io) -> Result<Self> {
        let mut source = Self {
            format: Format::Messages,
            imported: Imported::default(),
            bytes: 0,
            values: Values::default(),
            early: VecDeque::new(),
            has_ended: false,
        };
        let mut held_bytes = 0;
        source.format = loop {
            if let Some(format) = source.detect(&mut held_bytes)? {
                break format;
            }
            source.pull(io).await?;
        };
        source.values.records_only = source.format.is_records();
        Ok(source)
    }

    /// `None` if that takes more input.
    fn detect(&mut self, held_bytes: &mut usize) -> Result<Option<Format>> {
        while self.early.len() <= UNKNOWN_PIECES_MAX && *held_bytes <= UNKNOWN_BYTES_MAX {
            match self.values.next() {
                Some(next) => self.early.push_back(next),
                None if self.has_ended => break,
                None => return Ok(None),
            }
            let Some((_, Piece::Value(value))) = self.early.back() else { continue };
            *held_bytes += value.raw().len();
            let opens_body = |(_, piece): &(u64, Piece)| matches!(piece, Piece::Open(head) if head.is_object());
            match Format::of(value) {
                Some(Format::Messages) if self.early.iter().any(opens_body) => return Ok(Some(Format::Request)),
                Some(format) => return Ok(Some(format)),
                None => {}
            }
        }
        format_without_messages(&self.early).map(Some)
    }

    /// Takes in the next bytes. False if the input had ended already.
    pub async fn pull(&mut self, io: &Io) -> Result<bool> {
        if self.has_ended {
            return Ok(false);
        }
        let bytes = match io.perform(Effect::Input).await {
            Ok(Reply::Bytes(bytes)) => bytes,
            other => {
                return Err(stream_failed("read the input", other.err().unwrap_or_else(Failure::unexpected_reply)));
            }
        };
        self.has_ended = bytes.is_none();
        self.bytes += bytes.as_ref().map_or(0, Vec::len) as u64;
        self.values.push(bytes.as_deref()).map(|()| true)
    }

    /// The next piece, with its line noted and its damage reported. `None` if that takes more input.
    pub fn piece(&mut self) -> Option<Piece> {
        let (line, piece) = self.early.pop_front().or_else(|| self.values.next())?;
        self.imported.stamp = Stamp { line, time_ms: None };
        match &piece {
            Piece::Lost(why) => self.imported.damaged(&format!("{why} It is left out.")),
            Piece::Mended(how) => self.imported.damaged(how),
            _ => {}
        }
        Some(piece)
    }

    /// Reads one batch into `imported`. False once the input has ended, and every conversation with it.
    pub async fn read(&mut self, io: &Io, reader: &mut dyn Reader) -> Result<bool> {
        let mut bytes = 0;
        while bytes < BATCH_BYTES {
            if let Some(piece) = self.piece() {
                bytes += VALUE_OVERHEAD_BYTES + hand_over(piece, reader, &mut self.imported);
            } else if !self.pull(io).await? {
                reader.finish(&mut self.imported);
                self.imported.end_all();
                return Ok(false);
            }
        }
        Ok(true)
    }

    pub fn report_progress(&self, io: &Io, added: u64) {
        let event = Object::new().field("type", "progress").field("bytes", &self.bytes);
        io.emit(event.field("lines", &self.imported.stamp.line).field("entries", &added));
    }

    /// The part of a result that describes the input.
    pub fn describe(&self, result: Object) -> Object {
        let Imported { counts, kept, damage, notes, .. } = &self.imported;
        let result = result.field("format", &self.format).field("counts", counts).field("kept", kept);
        result.field("damage", &damage.listed).field("damaged", &damage.total).field("notes", &notes.listed)
    }
}

/// Gives the bytes of the value that the reader took.
fn hand_over(piece: Piece, reader: &mut dyn Reader, out: &mut Imported) -> usize {
    match piece {
        Piece::Value(value) => {
            let bytes = value.raw().len();
            reader.value(value, out);
            return bytes;
        }
        Piece::Open(head) => reader.open(head, out),
        Piece::Close(tail) => reader.close(tail, out),
        Piece::Lost(_) => reader.lost(out),
        Piece::Mended(_) => {}
    }
    0
}

/// An empty list is a conversation that has not begun. Anything else is refused, with the first thing wrong with it.
fn format_without_messages(pieces: &VecDeque<(u64, Piece)>) -> Result<Format> {
    let first_fault = pieces.iter().find_map(|(line, piece)| match piece {
        Piece::Lost(why) => Some(format!("Line {line}: {why}")),
        Piece::Value(_) => Some(format!("Line {line} is JSON, but no message.")),
        _ => None,
    });
    match first_fault {
        Some(why) => Err(unknown_format(&why)),
        None if pieces.is_empty() => Err(unknown_format("It is empty.")),
        None => Ok(Format::Messages),
    }
}
