//! Several processes work on one session through a faulty store, all from one seed, while a simple model checks the
//! six promises after every step.
//!
//! `TURNLOG_SEEDS=200000` runs more seeds, from `TURNLOG_FIRST_SEED` on.
//! `TURNLOG_SEED=17` runs that one and prints each step.

#[path = "../support/responses.rs"]
mod responses;
#[path = "../support/mod.rs"]
mod support;

mod cluster;
mod erasure;
mod follower;
mod judge;
mod media;
mod model;
mod one_off;
mod provider;
mod retries;
mod wire;
mod workload;

use std::panic::{AssertUnwindSafe, catch_unwind};

use cluster::{Cluster, Tally};

const SEEDS_DEFAULT: u64 = 2000;
const ERASURE_SEEDS: u64 = 300;
/// These reach cases that the first 2,000 do not: a handle that had missed a blob, a trial whose stream broke after a
/// call, and an overtaken live answer that landed first.
const RARE_SEEDS: [u64; 4] = [2296, 2752, 3524, 4613];
/// Several failures often tell more than the first.
const FAILURES_MAX: usize = 5;

/// Most races show in a short run; some need a history that has been compacted more than once.
fn steps(seed: u64) -> usize {
    if seed.is_multiple_of(8) { 600 } else { 150 }
}

fn number(name: &str) -> Option<u64> {
    std::env::var(name).ok().map(|text| text.parse().expect("a whole number"))
}

/// Runs `count` seeds and the `rare` ones, unless the environment names others. It gives what they reached, if they
/// were enough to reach everything.
fn simulate(count: u64, rare: &[u64], run: impl Fn(u64, bool, &mut Tally)) -> Option<Tally> {
    let (only, first) = (number("TURNLOG_SEED"), number("TURNLOG_FIRST_SEED").unwrap_or(0));
    let seeds = only.map_or(first..first + number("TURNLOG_SEEDS").unwrap_or(count), |seed| seed..seed + 1);
    let mut tally = Tally::new();
    let fails = |seed: &u64| {
        let run = catch_unwind(AssertUnwindSafe(|| run(*seed, only.is_some(), &mut tally)));
        run.inspect_err(|_| {
            println!("see it again with: TURNLOG_SEED={seed} cargo test -p turnlog-core --test simulation")
        })
        .is_err()
    };
    let rare = rare.iter().copied().filter(|_| only.is_none());
    let failed: Vec<_> = seeds.clone().chain(rare).filter(fails).take(FAILURES_MAX).collect();
    assert!(failed.is_empty(), "the seeds {failed:?} fail");
    println!("{} seeds: {tally:?}", seeds.end - seeds.start);
    (seeds.end - seeds.start >= count.min(500)).then_some(tally)
}

#[test]
fn no_promise_is_broken() {
    let run = |seed, is_verbose, tally: &mut Tally| Cluster::new(seed, is_verbose, tally).run(steps(seed));
    let Some(tally) = simulate(SEEDS_DEFAULT, &RARE_SEEDS, run) else { return };
    // A simulation that never gets to the hard cases proves nothing.
    let reached =
        ["compaction", "mask", "rewind", "delivery", "remedy", "conflict", "tool run", "left out", "extended"];
    for name in workload::COMMANDS
        .iter()
        .map(|(name, _)| *name)
        .chain(workload::RARER_COMMANDS.iter().copied())
        .chain(workload::TARGETS.iter().map(|(dialect, _)| *dialect))
        .chain(provider::ENDINGS.iter().map(|ending| ending.name()))
        .chain(["image/png", "application/pdf", "spoiled blob", "request without a blob", "trial", "passage alone"])
        .chain(["switchTo", "switch"])
        .chain(["extension", "idle compaction", "validation", "detour", "extended with context"])
        .chain(["live text", "live answer stored", "live answer given up", "publish", "findAnswer"])
        .chain(["retried append", "retried prepare", "retried appendResponse", "retried admit", "retried compact"])
        .chain(reached)
    {
        assert!(tally.contains_key(name), "no seed reached {name:?}");
    }
}

#[test]
fn no_erased_text_comes_back() {
    let Some(tally) = simulate(ERASURE_SEEDS, &[], |seed, _, tally| erasure::Race::run(seed, tally)) else { return };
    let races = ["redaction that lost a race", "crash in a redaction", "superseded summary"];
    for name in ["redaction", "compaction", "rewind"].into_iter().chain(races) {
        assert!(tally.contains_key(name), "no seed reached {name:?}");
    }
}
