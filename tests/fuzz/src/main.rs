//! One fuzzer for each parser of ours. `TURNLOG_FUZZ` names it, so that all share one build.
#![no_main]
#![allow(dead_code, reason = "the modules are borrowed whole from other crates")]

#[path = "../../../core/tests/support/store.rs"]
mod store;
#[path = "../../../core/tests/fuzzed/targets.rs"]
mod targets;

mod frames;

// The file store's reader, without the databases that its crate would bring.
#[path = "../../../host/stores/src/file"]
mod file {
    pub mod lines;
    pub mod log;
    pub mod scanner;
}
#[path = "../../../host/stores/src/request.rs"]
mod request;

use std::sync::LazyLock;

static TARGET: LazyLock<fn(&[u8])> = LazyLock::new(|| {
    let name = std::env::var("TURNLOG_FUZZ").unwrap_or_default();
    let (target, seed): (fn(&[u8]), _) = match &*name {
        "records" => (targets::records, targets::seed(&name).into_bytes()),
        "snapshots" => (targets::snapshots, targets::seed(&name).into_bytes()),
        "frames" => (frames::read, frames::seed()),
        "streams" => (targets::streams, Vec::new()),
        "importers" => (targets::importers, Vec::new()),
        _ => panic!("set TURNLOG_FUZZ to records, snapshots, frames, streams or importers"),
    };
    if let Ok(path) = std::env::var("TURNLOG_FUZZ_SEED") {
        std::fs::write(path, seed).unwrap();
    }
    target
});

libfuzzer_sys::fuzz_target!(init: { LazyLock::force(&TARGET); }, |bytes: &[u8]| TARGET(bytes));
