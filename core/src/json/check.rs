//! Checks JSON's grammar and depth in one pass. A test holds it to serde_json's verdicts.

use wide::u8x16;

use super::scan::{BLOCK_BYTES, Escapes, LongStrings, block, controls, places};
use crate::error::{Code, Error, Result};
use crate::limits::NESTING_MAX;

/// What checking a valid text found out on the way.
#[derive(Default)]
pub struct Outline {
    /// Outside its strings.
    pub has_whitespace: bool,
    pub long_strings: LongStrings,
}

struct Checker<'a> {
    bytes: &'a [u8],
    at: usize,
    outline: Outline,
}

/// Fails unless the text is one valid value.
pub fn check(text: &str) -> Result<Outline> {
    let mut checker = Checker { bytes: text.as_bytes(), at: 0, outline: Outline::default() };
    // The bracket that closes each open container.
    let mut closers = Vec::new();
    loop {
        let first = checker.peek();
        if let b'[' | b'{' = first {
            if closers.len() == NESTING_MAX {
                let message = format!("JSON is nested deeper than the limit of {NESTING_MAX} levels. Flatten it.");
                return Err(Error::new(Code::LimitExceeded, message));
            }
            checker.at += 1;
            let closer = if first == b'[' { b']' } else { b'}' };
            if !checker.take(closer) {
                closers.push(closer);
                checker.key_if(closer == b'}')?;
                continue;
            }
        } else {
            checker.scalar(first)?;
        }
        loop {
            let Some(&closer) = closers.last() else { return checker.finish() };
            if checker.take(b',') {
                checker.key_if(closer == b'}')?;
                break;
            }
            if !checker.take(closer) {
                return Err(checker.expected(if closer == b']' { "`,` or `]`" } else { "`,` or `}`" }));
            }
            closers.pop();
        }
    }
}

/// The offset of the closing quote, a control character, an escape other than the four common ones, or the end.
#[inline(always)]
fn next_uncommon(bytes: &[u8], mut at: usize) -> usize {
    let mut escapes = Escapes::default();
    while at < bytes.len() {
        let block = block(bytes, at);
        let (escaped, quotes) = (escapes.escaped(block), places(block, b'"'));
        let letters = block.simd_eq(u8x16::splat(b'n')) | block.simd_eq(u8x16::splat(b't'));
        let common = quotes | places(block, b'\\') | letters.to_bitmask();
        let found = ((quotes | controls(block)) & !escaped) | (escaped & !common);
        if found != 0 {
            let place = found.trailing_zeros();
            return at + place as usize - (escaped >> place & 1) as usize;
        }
        at += BLOCK_BYTES;
    }
    bytes.len()
}

impl Checker<'_> {
    /// 0 at the end, which is valid nowhere.
    #[inline(always)]
    fn byte(&self) -> u8 {
        if self.at < self.bytes.len() { self.bytes[self.at] } else { 0 }
    }

    /// The first byte of the next token.
    #[inline(always)]
    fn peek(&mut self) -> u8 {
        while let b' ' | b'\t' | b'\n' | b'\r' = self.byte() {
            (self.at, self.outline.has_whitespace) = (self.at + 1, true);
        }
        self.byte()
    }

    fn take(&mut self, token: u8) -> bool {
        let is_next = self.peek() == token;
        self.at += usize::from(is_next);
        is_next
    }

    fn take_one_of(&mut self, bytes: &[u8]) -> bool {
        let is_next = bytes.contains(&self.byte());
        self.at += usize::from(is_next);
        is_next
    }

    fn key_if(&mut self, is_in_object: bool) -> Result<()> {
        if !is_in_object {
            return Ok(());
        }
        if self.peek() != b'"' {
            return Err(self.expected("a key in double quotes"));
        }
        self.string()?;
        if self.take(b':') { Ok(()) } else { Err(self.expected("`:`")) }
    }

    fn scalar(&mut self, first: u8) -> Result<()> {
        let word: &[u8] = match first {
            b'"' => return self.string(),
            b'-' | b'0'..=b'9' => return self.number(),
            b't' => b"true",
            b'f' => b"false",
            _ => b"null",
        };
        if !self.bytes[self.at..].starts_with(word) {
            return Err(self.expected("a value"));
        }
        self.at += word.len();
        Ok(())
    }

    fn string(&mut self) -> Result<()> {
        let (bytes, mut at) = (self.bytes, self.at + 1);
        loop {
            at = next_uncommon(bytes, at);
            let start = at;
            loop {
                at += match bytes[at..] {
                    [b'\\', b'/' | b'b' | b'f' | b'r', ..] => 2,
                    [b'\\', b'u', a, b, c, d, ..] if [a, b, c, d].iter().all(u8::is_ascii_hexdigit) => 6,
                    _ => break,
                };
            }
            if at == start {
                break;
            }
        }
        self.outline.long_strings.note(self.at, at + 1 - self.at);
        self.at = at;
        match self.byte() {
            b'"' => self.at += 1,
            b'\\' => return Err(self.expected("a valid escape")),
            _ => return Err(self.expected("the string's closing quote")),
        }
        Ok(())
    }

    fn number(&mut self) -> Result<()> {
        self.take_one_of(b"-");
        if !self.take_one_of(b"0") {
            self.digits()?;
        }
        if self.take_one_of(b".") {
            self.digits()?;
        }
        if self.take_one_of(b"eE") {
            self.take_one_of(b"+-");
            self.digits()?;
        }
        Ok(())
    }

    fn digits(&mut self) -> Result<()> {
        let start = self.at;
        while self.byte().is_ascii_digit() {
            self.at += 1;
        }
        if self.at > start { Ok(()) } else { Err(self.expected("a digit")) }
    }

    fn finish(mut self) -> Result<Outline> {
        self.peek();
        if self.at == self.bytes.len() { Ok(self.outline) } else { Err(self.expected("the end")) }
    }

    fn expected(&self, what: &str) -> Error {
        let (mut line, mut column) = (1_usize, 1_usize);
        for byte in &self.bytes[..self.at] {
            (line, column) = if *byte == b'\n' { (line + 1, 1) } else { (line, column + 1) };
        }
        let ending = if self.at == self.bytes.len() { ", but the text ends" } else { "" };
        Error::invalid_argument(format!("Not valid JSON: expected {what}{ending} at line {line} column {column}."))
    }
}
