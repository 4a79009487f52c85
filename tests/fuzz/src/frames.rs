//! Any bytes as a log file.

use std::io::{Seek, Write};

use turnlog_core::Address;

use crate::file::lines::{BatchLines, encode_log};
use crate::file::log::Log;
use crate::file::scanner::Scanner;
use crate::request::{Batch, Range};

fn address() -> Address {
    Address { tenant: None, workspace: None, thread: "thread".into() }
}

pub fn seed() -> Vec<u8> {
    let batch = |seq: u64| Batch {
        address: address(),
        log_id: "log".into(),
        seq,
        records: (seq..seq + 2).map(|seq| format!("{{\"seq\":{seq}}}")).collect(),
        time: 1,
        card: (seq < 4).then(|| "card".into()),
    };
    let mut file = encode_log(&batch(1)).unwrap();
    // The second batch at 5 lies where it was not written for, as a loser's does.
    for (seq, shift) in [(3, 0), (5, 0), (5, 1), (7, 0)] {
        file.extend(BatchLines::of(&batch(seq)).encode(file.len() as u64 - shift, 0).unwrap().0);
    }
    file
}

thread_local!(static FILE: std::fs::File = tempfile::tempfile().unwrap());

pub fn read(bytes: &[u8]) {
    FILE.with(|mut file| {
        file.set_len(0).and_then(|()| file.rewind()).and_then(|()| file.write_all(bytes)).unwrap();
        for from in [1, 4, 8, 100] {
            let Ok(log) = Log::new(Scanner::new(file).unwrap()) else { return };
            let _ = log.card();
            let page = log.page(&Range { address: address(), from, count: 3, max_bytes: 1000 }).unwrap();
            assert!(page.records.len() <= 3 && (from > page.head) == page.records.is_empty());
        }
    });
}
