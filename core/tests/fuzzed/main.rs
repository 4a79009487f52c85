//! Replays what the fuzzers have found, which tests/fuzz/found keeps, and tries seeded damage of its own.

#[allow(dead_code, reason = "only the store's effects are needed here")]
#[path = "../support/store.rs"]
mod store;
mod targets;

use std::path::Path;

use fastrand::Rng;

type Target = fn(&[u8]);

const TARGETS: [(&str, Target); 4] = [
    ("records", targets::records),
    ("snapshots", targets::snapshots),
    ("streams", targets::streams),
    ("importers", targets::importers),
];

#[test]
fn what_the_fuzzers_found_never_panics() {
    for (name, target) in TARGETS {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/fuzz/found").join(name);
        for file in folder.read_dir().unwrap() {
            let path = file.unwrap().path();
            println!("{}", path.display());
            target(&std::fs::read(path).unwrap());
        }
    }
}

#[test]
fn forged_records_and_snapshots_never_panic() {
    let pieces =
        ["0", "1", "18446744073709551615", "9007199254740993", "-1", "null", "[]", "{}", "\"\"", "\"", ",", "é"];
    for (name, target) in &TARGETS[..2] {
        let seed = targets::seed(name);
        let numbers: Vec<_> = seed.match_indices([':', '[']).map(|(at, _)| at + 1).collect();
        for case in 0..1500 {
            let (mut random, mut text) = (Rng::with_seed(case), seed.clone());
            let start = numbers[random.usize(..numbers.len())];
            let end = text[start..].find([',', '}', ']']).map_or(text.len(), |length| start + length);
            text.replace_range(start..end, pieces[random.usize(..pieces.len())]);
            let run = std::panic::catch_unwind(|| target(text.as_bytes()));
            assert!(
                run.is_ok(),
                "{name}, case {case}: {}",
                text.get(start.saturating_sub(40)..start + 25).unwrap_or(&text)
            );
        }
    }
}
