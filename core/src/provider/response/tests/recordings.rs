//! The recorded API calls in ../shared, for tests.

use crate::json::Json;
use crate::model::dialect::Dialect;

/// Each call with its dialect, and with the name of its `file`. Without the recordings there are none, which fails in CI.
pub fn calls() -> Vec<(Dialect, Json)> {
    let Ok(files) = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../shared/corpus/api-pairs")) else {
        assert!(std::env::var("CI").as_deref() != Ok("true"), "../shared/corpus is missing");
        eprintln!("skipped: ../shared/corpus is missing");
        return Vec::new();
    };
    let mut paths: Vec<_> = files.map(|file| file.unwrap().path()).collect();
    paths.sort();
    let mut calls = Vec::new();
    for path in paths {
        for line in std::fs::read_to_string(&path).unwrap().lines() {
            let call = Json::parse(line).unwrap().with("file", &path.to_string_lossy());
            let dialect = Dialect::from_word(call.get("api").text().trim_end_matches("-messages"));
            calls.extend(dialect.map(|dialect| (dialect, call)));
        }
    }
    calls
}
