//! A file, or standard input, as the input of `import` and `check`.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use futures_util::{TryStreamExt, stream};
use tokio::io::AsyncRead;
use tokio::sync::mpsc;
use tokio_util::io::StreamReader;

use super::rollouts;
use super::terminal::{self, grouped};

/// Reading goes on while the core works.
const CHUNKS_AHEAD: usize = 2;
const CHUNK_BYTES: usize = 256 << 10;
const PROGRESS_PAUSE: Duration = Duration::from_millis(100);

pub fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

pub fn is_standard_input(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// Gives the core the file's bytes as it asks for them, and shows how far it has come.
pub fn reading(path: &Path) -> Result<impl AsyncRead + use<>> {
    let (mut reader, total_bytes) = open(path).with_context(|| format!("Cannot read {}", path.display()))?;
    let (sender, mut receiver) = mpsc::channel(CHUNKS_AHEAD);
    // The exit waits for the runtime's threads, and a read of standard input may never end.
    std::thread::spawn(move || {
        loop {
            let mut chunk = Vec::with_capacity(CHUNK_BYTES);
            let read = reader.by_ref().take(CHUNK_BYTES as u64).read_to_end(&mut chunk);
            if matches!(read, Ok(0)) || sender.blocking_send(read.map(|_| chunk)).is_err() {
                return;
            }
        }
    });
    let mut progress = Progress { name: stem(path), total_bytes, bytes: 0, shown_at: Instant::now() };
    let chunks = stream::poll_fn(move |context| receiver.poll_recv(context));
    let chunks = chunks.inspect_ok(move |chunk: &Vec<u8>| progress.advance(chunk.len()));
    Ok(StreamReader::new(chunks.map_ok(io::Cursor::new)))
}

/// The size is zero if it is not known.
fn open(path: &Path) -> io::Result<(Box<dyn Read + Send>, u64)> {
    if is_standard_input(path) {
        return Ok((Box::new(io::stdin()), 0));
    }
    let file = File::open(path)?;
    let metadata = file.metadata()?;
    if metadata.is_dir() {
        return Err(io::Error::other("it is a folder. Name the files in it, as in FOLDER/*.jsonl"));
    }
    let (mut reader, mut bytes): (Box<dyn Read + Send>, _) = (Box::new(file), metadata.len());
    // A pipe can be read only once.
    for (base, length) in if metadata.is_file() { rollouts::bases(path)? } else { Vec::new() } {
        reader = Box::new(File::open(base)?.take(length).chain(reader));
        bytes = bytes.saturating_add(length);
    }
    Ok((reader, bytes))
}

struct Progress {
    name: String,
    total_bytes: u64,
    bytes: u64,
    shown_at: Instant,
}

impl Progress {
    fn advance(&mut self, bytes: usize) {
        self.bytes += bytes as u64;
        if self.shown_at.elapsed() >= PROGRESS_PAUSE {
            self.shown_at = Instant::now();
            let share = (self.bytes * 100).checked_div(self.total_bytes).map(|share| format!("{}%, ", share.min(100)));
            terminal::status(&format!("{}{} MB: {}", share.unwrap_or_default(), grouped(self.bytes >> 20), self.name));
        }
    }
}
