//! The user's messages, from standard input.

use anyhow::{Context, Result};
use tokio::io::{AsyncBufReadExt, BufReader, Stdin};

use crate::cli::terminal;

/// A line, with those that follow it for as long as they end in a backslash. `None` at the end of the input.
pub async fn read_message(input: &mut BufReader<Stdin>, is_interactive: bool) -> Result<Option<String>> {
    let mut message = String::new();
    loop {
        if is_interactive {
            terminal::prompt(if message.is_empty() { "> " } else { "  " });
        }
        let mut line = Vec::new();
        if input.read_until(b'\n', &mut line).await.context("Cannot read the input")? == 0 {
            return Ok(Some(message).filter(|message| !message.is_empty()));
        }
        message += String::from_utf8_lossy(&line).trim_end_matches(['\n', '\r']);
        if !message.ends_with('\\') {
            return Ok(Some(message));
        }
        message.pop();
        message.push('\n');
    }
}
