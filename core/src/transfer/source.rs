//! Pulls the input, tells its format, and hands its values to that format's reader.

use std::collections::VecDeque;

use super::contents::{Contents, Stamp};
use super::formats::{FormatReader, ImportFormat, KNOWN_FORMATS};
use super::input::{Fragment, Splitter};
use crate::effect::{Effect, Failure, FailureKind, Io, Reply};
use crate::error::{Code, Error, Result};
use crate::model::event::{Event, ProgressEvent};

/// The format must show within this much of the input.
const UNKNOWN_FRAGMENTS_MAX: usize = 1000;
const UNKNOWN_BYTES_MAX: usize = 16 << 20;
/// About this much is read and then written at a time. The file store reads a whole batch to get any of its records, so
/// batches stay small.
pub const BATCH_BYTES: usize = 512 << 10;
/// What a value costs beyond its text, so that batches of tiny ones are bounded too.
const VALUE_OVERHEAD_BYTES: usize = 256;
const NO_MESSAGES: &str = "No line is a message. The conversation has not begun, lies in another file, or is in a form that Turnlog does not read.";

pub struct Source {
    pub format: ImportFormat,
    pub contents: Contents,
    pub bytes: u64,
    splitter: Splitter,
    /// Read while the format was not known yet.
    early: VecDeque<(u64, Fragment)>,
    has_ended: bool,
}

/// The failure of the stream that is imported from, or exported to.
pub fn stream_failed(action: &str, failure: Failure) -> Error {
    let code = if failure.kind == FailureKind::Aborted { Code::Aborted } else { Code::CallbackFailed };
    Error::new(code, format!("Failed to {action}: {}. Run the command again.", failure.message.trim_end_matches('.')))
}

pub fn unknown_format(why: &str) -> Error {
    Error::new(Code::UnknownFormat, format!("The input is no transcript. {why} {KNOWN_FORMATS}."))
}

impl Source {
    /// Reads as far as the first value that shows the format.
    pub async fn open(io: &Io) -> Result<Self> {
        let mut source = Self {
            format: ImportFormat::Messages,
            contents: Contents::default(),
            bytes: 0,
            splitter: Splitter::default(),
            early: VecDeque::new(),
            has_ended: false,
        };
        source.contents.catalog = io.catalog.clone();
        let mut early_bytes = 0;
        source.format = loop {
            if let Some(format) = source.detect(&mut early_bytes)? {
                break format;
            }
            source.pull(io).await?;
        };
        source.splitter.records_only = source.format.is_records();
        Ok(source)
    }

    /// The format, or `None` if it takes more input to tell.
    fn detect(&mut self, early_bytes: &mut usize) -> Result<Option<ImportFormat>> {
        while self.early.len() <= UNKNOWN_FRAGMENTS_MAX && *early_bytes <= UNKNOWN_BYTES_MAX {
            match self.splitter.next() {
                Some(next) => self.early.push_back(next),
                None if self.has_ended => break,
                None => return Ok(None),
            }
            let Some((_, Fragment::Value(value))) = self.early.back() else { continue };
            *early_bytes += value.raw().len();
            let document = self.early.iter().find_map(|(_, fragment)| match fragment {
                Fragment::Open(head) if head.is_object() => Some(head),
                _ => None,
            });
            match ImportFormat::of(value) {
                Some(ImportFormat::Messages | ImportFormat::Cline) if document.is_some() => {
                    let own = document.and_then(ImportFormat::of).filter(|format| *format == ImportFormat::Cline);
                    return Ok(own.or(Some(ImportFormat::Request)));
                }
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
        if let (Some(key), Some(bytes)) = (&io.key, &bytes) {
            key.add_input(bytes);
        }
        self.has_ended = bytes.is_none();
        self.bytes += bytes.as_ref().map_or(0, Vec::len) as u64;
        self.splitter.push(bytes.as_deref()).map(|()| true)
    }

    /// The next fragment, with its line noted and its damage reported. `None` if that takes more input.
    pub fn fragment(&mut self) -> Option<Fragment> {
        let (line, fragment) = self.early.pop_front().or_else(|| self.splitter.next())?;
        self.contents.stamp = Stamp { line, time_ms: None };
        match &fragment {
            Fragment::Lost(why) => self.contents.damaged(&format!("{why} It is left out.")),
            Fragment::Mended(how) => self.contents.damaged(how),
            _ => {}
        }
        Some(fragment)
    }

    /// Reads one batch into `imported`. False once the input has ended, and every conversation with it.
    pub async fn read(&mut self, io: &Io, reader: &mut dyn FormatReader) -> Result<bool> {
        let mut bytes = 0;
        while bytes < BATCH_BYTES {
            if let Some(fragment) = self.fragment() {
                bytes += VALUE_OVERHEAD_BYTES + hand_over(fragment, reader, &mut self.contents);
            } else if !self.pull(io).await? {
                reader.finish(&mut self.contents);
                self.contents.end_all();
                if !self.contents.has_messages && !self.contents.kept.is_empty() {
                    self.contents.notes.add(None, NO_MESSAGES);
                }
                return Ok(false);
            }
        }
        Ok(true)
    }

    pub fn report_progress(&self, io: &Io, added: u64) {
        io.emit(Event::Progress(ProgressEvent { bytes: self.bytes, lines: self.contents.stamp.line, entries: added }));
    }
}

/// Passes a fragment to the reader, and gives its size in bytes.
fn hand_over(fragment: Fragment, reader: &mut dyn FormatReader, out: &mut Contents) -> usize {
    match fragment {
        Fragment::Value(value) => {
            let bytes = value.raw().len();
            reader.value(value, out);
            return bytes;
        }
        Fragment::Open(head) => reader.open(head, out),
        Fragment::Close(tail) => reader.close(tail, out),
        Fragment::Lost(_) => reader.lost(out),
        Fragment::Mended(_) => {}
    }
    0
}

/// An empty list is a conversation that has not begun. Anything else is refused, with the first thing wrong with it.
fn format_without_messages(fragments: &VecDeque<(u64, Fragment)>) -> Result<ImportFormat> {
    let first_fault = fragments.iter().find_map(|(line, fragment)| match fragment {
        Fragment::Lost(why) => Some(format!("Line {line}: {why}")),
        Fragment::Value(_) => Some(format!("Line {line} is JSON, but no message.")),
        _ => None,
    });
    match first_fault {
        Some(why) => Err(unknown_format(&why)),
        None if fragments.is_empty() => Err(unknown_format("It is empty.")),
        None => Ok(ImportFormat::Messages),
    }
}
