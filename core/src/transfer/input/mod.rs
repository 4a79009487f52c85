//! Bytes in, JSON values out, in bounded memory. Encodings, layout and damage are dealt with here and nowhere else.

mod decode;
mod extent;

use std::collections::VecDeque;

use memchr::{memchr, memchr_iter, memmem, memrchr};

pub use self::decode::Decoder;
use self::extent::{End, extent};
use crate::error::{Code, Result};
use crate::json::Json;
use crate::limits::IMPORT_VALUE_BYTES_MAX;

/// A document that is longer is not read whole: its list of messages is streamed.
const DOCUMENT_BYTES_MAX: usize = 4 << 20;
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

#[derive(Debug, PartialEq)]
pub enum Fragment {
    /// An object or array that stands alone, or is an item of the open list.
    Value(Json),
    /// A list starts. If it is a field, this is the object so far, with the list empty.
    Open(Json),
    /// The list ends. If it is a field, these are the fields after it.
    Close(Json),
    /// Something could not be read, and is left out.
    Lost(String),
    /// The next value was read only after a change.
    Mended(&'static str),
}

/// What the next value lies in.
#[derive(Default, Clone, Copy, PartialEq)]
enum Nesting {
    #[default]
    Top,
    /// A list that stands alone.
    List,
    /// The list of messages in a field of a document.
    Field,
    /// At the bracket that closes a field's list.
    AfterField,
}

/// How to find the next value after damage.
struct Skip {
    /// It starts a line with no more indentation than this.
    indent: usize,
    /// Or, in a list on one line, it follows this: the end of one item and the start of the next.
    separator: Option<Vec<u8>>,
}

/// Splits the input into fragments as its bytes arrive.
#[derive(Default)]
pub struct Splitter {
    decoder: Decoder,
    buffer: Vec<u8>,
    at: usize,
    /// A scan that ran out of input starts again only once there is twice as much, which keeps the work linear.
    wanted_bytes: usize,
    ended: bool,
    lines_before: u64,
    /// Whether this line has held more than blanks so far.
    mid_line: bool,
    indent: usize,
    /// The last value had a line to itself, so damage is taken to end with its line.
    is_line_based: bool,
    nesting: Nesting,
    skip: Option<Skip>,
    ready: VecDeque<(u64, Fragment)>,
    /// Each value is a record of its own, and no list is looked for inside it.
    pub records_only: bool,
}

impl Splitter {
    /// `None` is the end of the input.
    pub fn push(&mut self, bytes: Option<&[u8]>) -> Result<()> {
        self.buffer.drain(..std::mem::take(&mut self.at));
        self.ended = bytes.is_none();
        self.decoder.push(bytes.unwrap_or_default(), self.ended, &mut self.buffer)
    }

    /// The next fragment and the line where it starts, or `None` if that takes more input.
    pub fn next(&mut self) -> Option<(u64, Fragment)> {
        while self.ready.is_empty() && (self.ended || self.rest().len() >= self.wanted_bytes) {
            self.wanted_bytes = 0;
            if self.step().is_none() {
                self.wanted_bytes = (self.rest().len() * 2).min(IMPORT_VALUE_BYTES_MAX + 1);
                if self.ended && self.nesting != Nesting::Top {
                    self.emit(Fragment::Lost("The input ends in the middle of a list.".into()));
                    self.close(Json::NULL);
                }
                break;
            }
        }
        self.ready.pop_front()
    }

    fn rest(&self) -> &[u8] {
        &self.buffer[self.at..]
    }

    fn emit(&mut self, fragment: Fragment) {
        self.ready.push_back((self.lines_before + 1, fragment));
    }

    fn close(&mut self, tail: Json) {
        self.nesting = Nesting::Top;
        self.emit(Fragment::Close(tail));
    }

    fn advance(&mut self, length: usize) {
        self.lines_before += memchr_iter(b'\n', &self.rest()[..length]).count() as u64;
        self.at += length;
        self.mid_line = true;
    }

    /// Skips blanks and commas, so that a missing or extra comma does no harm, and gives the next byte.
    fn next_byte(&mut self) -> Option<u8> {
        loop {
            match *self.rest().first()? {
                b'\n' => (self.lines_before, self.mid_line, self.indent) = (self.lines_before + 1, false, 0),
                b' ' | b'\t' => self.indent += usize::from(!self.mid_line),
                // 0x1a ends a DOS file, and 0x1e separates the records of a JSON sequence.
                b'\r' | b',' | 0x1a | 0x1e => {}
                0xef if self.rest().starts_with(BYTE_ORDER_MARK) => self.at += 2,
                0xef if self.rest().len() < BYTE_ORDER_MARK.len() && !self.ended => return None,
                byte => return Some(byte),
            }
            self.at += 1;
        }
    }

    /// Reads a little further. `None` if that takes more input.
    fn step(&mut self) -> Option<()> {
        if self.skip.is_some() {
            return self.skip_damage();
        }
        match (self.next_byte()?, self.nesting) {
            (_, Nesting::AfterField) => return self.fields_after_list(),
            (b'[', Nesting::Top) => {
                self.emit(Fragment::Open(Json::NULL));
                self.nesting = Nesting::List;
                self.advance(1);
            }
            (b']', Nesting::List) => {
                self.close(Json::NULL);
                self.advance(1);
            }
            (b']', Nesting::Field) => self.nesting = Nesting::AfterField,
            (b'{', Nesting::Top) if !self.mid_line && self.whole_line() => {}
            (b'{' | b'[', _) => return self.value(),
            _ => return self.lose("It is not a JSON object."),
        }
        Some(())
    }

    /// Reads the line as one value, if it is one. This is the common case, and skips the search for the end of the value.
    fn whole_line(&mut self) -> bool {
        let limit = if self.records_only { IMPORT_VALUE_BYTES_MAX } else { DOCUMENT_BYTES_MAX };
        let Some(length) = memchr(b'\n', self.rest()).filter(|length| *length <= limit) else { return false };
        let is_read = self.parse(self.rest()[..length].trim_ascii_end().len()).is_ok();
        self.at += if is_read { length } else { 0 };
        self.is_line_based |= is_read;
        is_read
    }

    fn parse(&mut self, length: usize) -> Result<()> {
        let (text, mended) = decode::text(&self.rest()[..length]);
        let json = Json::parse(text)?;
        if let Some(how) = mended {
            self.emit(Fragment::Mended(how));
        }
        self.emit(Fragment::Value(json));
        Ok(())
    }

    fn value(&mut self) -> Option<()> {
        let found = extent(self.rest());
        let list = found.list.filter(|_| self.nesting == Nesting::Top && !self.records_only);
        let length = if let End::At(length) = found.end { length } else { self.rest().len() };
        let is_long = length > DOCUMENT_BYTES_MAX;
        if is_long && self.open_field(list) {
            return Some(());
        }
        let reason = match found.end {
            End::At(_) | End::NotYet if length > IMPORT_VALUE_BYTES_MAX => {
                format!("It is longer than the limit of {} MB for one value.", IMPORT_VALUE_BYTES_MAX >> 20)
            }
            End::At(_) => match self.parse(length) {
                Ok(()) => {
                    let line = self.lines_before;
                    self.advance(length);
                    self.is_line_based = self.nesting == Nesting::Top && line == self.lines_before;
                    return Some(());
                }
                Err(error) if error.code == Code::LimitExceeded => error.message.clone(),
                Err(error) => error.message.split(" at line ").next().unwrap_or_default().to_owned() + ".",
            },
            End::NotYet if !self.ended => return None,
            End::NotYet | End::Broken => "Its JSON is cut short or broken.".to_owned(),
        };
        // The damage in a document is found again item by item, so that the other items are saved.
        if self.open_field(list) {
            return Some(());
        }
        if matches!(found.end, End::At(_)) && self.mid_line {
            self.emit(Fragment::Lost(reason));
            self.advance(length);
            return Some(());
        }
        self.lose(&reason)
    }

    fn open_field(&mut self, bracket: Option<usize>) -> bool {
        let Some(bracket) = bracket else { return false };
        let Ok(head) = Json::parse(decode::text(&self.rest()[..bracket]).0 + "[]}") else { return false };
        self.emit(Fragment::Open(head));
        self.nesting = Nesting::Field;
        self.advance(bracket + 1);
        true
    }

    fn fields_after_list(&mut self) -> Option<()> {
        // The rest of the object is parsed by putting the start of an object in front of it.
        const START: &str = "{\"\":[";
        let text = [START.as_bytes(), &self.rest()[..self.rest().len().min(DOCUMENT_BYTES_MAX)]].concat();
        let (tail, length) = match extent(&text).end {
            End::At(length) => (Json::parse(decode::text(&text[..length]).0).ok(), length - START.len()),
            End::NotYet if !self.ended && self.rest().len() < DOCUMENT_BYTES_MAX => return None,
            _ => (None, 1),
        };
        if tail.is_none() {
            self.emit(Fragment::Lost("The fields after the list of messages are cut short or broken.".into()));
            self.skip = Some(Skip { indent: 0, separator: None });
        }
        self.close(tail.unwrap_or_default());
        self.advance(length);
        Some(())
    }

    /// Reports what starts here as lost, and decides where reading goes on.
    fn lose(&mut self, reason: &str) -> Option<()> {
        let line_end = memchr(b'\n', self.rest());
        if line_end.is_none() && !self.ended && self.rest().len() < DOCUMENT_BYTES_MAX {
            return None;
        }
        let line = &self.rest()[..line_end.unwrap_or(self.rest().len())];
        let is_inline_item = self.nesting != Nesting::Top && self.mid_line;
        let separator = if is_inline_item { separator(line) } else { None };
        let next_record = if self.nesting == Nesting::Top { glued_record(line) } else { None };
        self.emit(Fragment::Lost(reason.into()));
        self.skip = next_record.is_none().then_some(Skip { indent: self.indent, separator });
        if is_inline_item && self.skip.as_ref().is_some_and(|skip| skip.separator.is_none()) {
            self.close(Json::NULL);
        }
        self.advance(next_record.unwrap_or(1));
        Some(())
    }

    fn skip_damage(&mut self) -> Option<()> {
        let mut skip = self.skip.take()?;
        loop {
            if !self.mid_line {
                let Some(byte) = self.next_byte() else { break };
                let ends_list = byte == b']' && self.nesting != Nesting::Top && self.indent < skip.indent.max(1);
                let is_next_line = self.is_line_based && self.nesting == Nesting::Top;
                if ends_list || is_next_line || (matches!(byte, b'{' | b'[') && self.indent <= skip.indent) {
                    return Some(());
                }
            }
            let line_end = memchr(b'\n', self.rest());
            let line = &self.rest()[..line_end.unwrap_or(self.rest().len())];
            if let Some(at) = skip.separator.as_ref().and_then(|separator| memmem::find(line, separator)) {
                self.advance(at + 1);
                return Some(());
            }
            let separator_bytes = skip.separator.as_ref().map_or(0, Vec::len);
            self.advance(if line_end.is_some() { line.len() + 1 } else { line.len().saturating_sub(separator_bytes) });
            if (line_end.is_some() || self.ended) && skip.separator.take().is_some() {
                self.close(Json::NULL);
            }
            if line_end.is_none() {
                break;
            }
            (self.mid_line, self.indent) = (false, 0);
        }
        self.skip = Some(skip);
        None
    }
}

/// The bytes between two items of the list that `item` is in, up to the next item's first key. Items nearly always start
/// with the same key. `type` is of no use, since the parts inside an item start with it too.
fn separator(item: &[u8]) -> Option<Vec<u8>> {
    let colon = memchr(b':', item).filter(|colon| *colon < 64 && item.starts_with(b"{\""))?;
    let gap: &[u8] = if item.get(colon + 1) == Some(&b' ') { b"}, " } else { b"}," };
    (&item[..colon] != b"{\"type\"").then(|| [gap, &item[..=colon]].concat())
}

/// A writer that was killed leaves part of a line, or zeros, and the next writer's record follows on the same line.
fn glued_record(line: &[u8]) -> Option<usize> {
    let starts = memmem::find_iter(line, b"{\"").filter(|at| *at > 0 && !b":[, ".contains(&line[at - 1]));
    let end = memrchr(b'}', line)? + 1;
    starts.take(8).find(|at| *at < end && extent(&line[*at..]).end == End::At(end - at))
}

#[cfg(test)]
mod tests;
