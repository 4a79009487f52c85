//! Output. A transcript can hold anything, so nothing in it may reach a terminal as a control sequence.

use std::fmt::{self, Write as _};
use std::io::{self, IsTerminal, Write as _};
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result};
use serde::Serialize;

const EXCERPT_CHARS: usize = 160;

/// What stands on the terminal's last line. Standard output and standard error share it, so a note must not break in.
struct LastLine {
    /// It shows a status, which the next output erases.
    is_status: bool,
    /// A streamed text has begun it. Notes wait for its end.
    is_open: bool,
    waiting: String,
}

fn last_line() -> MutexGuard<'static, LastLine> {
    static LINE: Mutex<LastLine> = Mutex::new(LastLine { is_status: false, is_open: false, waiting: String::new() });
    LINE.lock().unwrap_or_else(PoisonError::into_inner)
}

impl LastLine {
    /// A failure to write is ignored: there is no other place to report it.
    fn flush(&mut self) {
        if !self.is_open {
            let erase = if std::mem::take(&mut self.is_status) { "\r\x1b[K" } else { "" };
            let _ = io::stderr().write_all([erase, &std::mem::take(&mut self.waiting)].concat().as_bytes());
        }
    }
}

/// The reader of standard output has closed the pipe, as `head` does. That is no failure.
#[derive(Debug)]
pub struct ReaderGone;

impl fmt::Display for ReaderGone {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("the reader has gone")
    }
}

impl std::error::Error for ReaderGone {}

/// Ignores [`ReaderGone`], for a command that must finish its work and give its exit code anyway.
pub fn unless_reader_gone(error: anyhow::Error) -> Result<()> {
    if error.is::<ReaderGone>() { Ok(()) } else { Err(error) }
}

pub fn write(bytes: &[u8]) -> Result<()> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(bytes).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Err(ReaderGone.into()),
        written => written.context("Cannot write the output"),
    }
}

/// Prints a line, or several.
pub fn print(text: &str) -> Result<()> {
    write((safe(text) + "\n").as_bytes())
}

/// Prints the next piece of a streamed text.
pub fn print_part(text: &str) -> Result<()> {
    last_line().is_open = !text.ends_with('\n');
    write(safe(text).as_bytes())
}

/// Ends a streamed text's last line.
pub fn end_parts() -> Result<()> {
    let mut line = last_line();
    let written = if std::mem::take(&mut line.is_open) { write(b"\n") } else { Ok(()) };
    line.flush();
    written
}

/// Asks for input, on standard error.
pub fn prompt(text: &str) {
    let _ = write!(io::stderr(), "{text}");
}

/// Prints a heading, and the text under it.
pub fn print_section(heading: &str, text: &str) -> Result<()> {
    let has_style = io::stdout().is_terminal()
        && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
        && std::env::var_os("TERM").is_some_and(|term| term != "dumb");
    let (bold, plain) = if has_style { ("\x1b[1m", "\x1b[0m") } else { ("", "") };
    // Indented, so that no text can pose as a heading.
    let body: String = text.lines().map(|line| format!("{}\n", format!("  {}", safe(line)).trim_end())).collect();
    write(format!("{bold}{}{plain}\n{body}\n", one_line(heading)).as_bytes())
}

/// Prints JSON, or a part of it. A pipe gets the very bytes; a terminal gets equal JSON that cannot control it.
pub fn print_json_part(json: &[u8]) -> Result<()> {
    if io::stdout().is_terminal() { write(safe(&String::from_utf8_lossy(json)).as_bytes()) } else { write(json) }
}

pub fn print_json(value: &impl Serialize) -> Result<()> {
    print_json_part((serde_json::to_string(value)? + "\n").as_bytes())
}

/// Prints a line on standard error.
pub fn note(text: &str) {
    let mut line = last_line();
    line.waiting.extend([&safe(text), "\n"]);
    line.flush();
}

/// Shows a line until the next status or note. In a pipe it does nothing.
pub fn status(text: &str) {
    if io::stderr().is_terminal() {
        last_line().is_status = true;
        // Wrapping is off meanwhile, because only one line can be replaced.
        let _ = write!(io::stderr(), "\r\x1b[K\x1b[?7l{}\x1b[?7h\r", one_line(text));
    }
}

pub fn clear_status() {
    last_line().flush();
}

/// The start of a text, as one line.
pub fn excerpt(text: &str) -> String {
    match text.char_indices().nth(EXCERPT_CHARS) {
        Some((end, _)) => one_line(&text[..end]) + "…",
        None => one_line(text),
    }
}

/// For a cell of a table.
pub fn one_line(text: &str) -> String {
    safe(&text.replace(['\n', '\r', '\t'], " "))
}

/// Spells out, as JSON would, every character that moves the cursor or reorders text.
fn safe(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for character in text.chars() {
        let reorders = matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if reorders || (character.is_control() && !matches!(character, '\n' | '\t')) {
            // Writing to a string cannot fail.
            let _ = write!(safe, "\\u{:04x}", u32::from(character));
        } else {
            safe.push(character);
        }
    }
    safe
}

/// 1234567 as 1,234,567.
pub fn grouped(number: u64) -> String {
    if number < 1000 { number.to_string() } else { format!("{},{:03}", grouped(number / 1000), number % 1000) }
}

/// "1 entry", "2 entries".
pub fn counted(number: u64, one: &str, many: &str) -> String {
    format!("{} {}", grouped(number), if number == 1 { one } else { many })
}
