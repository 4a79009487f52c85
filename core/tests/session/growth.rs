//! Costs are counted in bytes through the store, never timed.

use serde_json::{Value, json};

use crate::support::World;
use crate::support::script::message;

/// A session of `count` messages, appended `batch` at a time with a request after each.
pub fn grown(count: usize, batch: usize) -> World {
    let world = World::default();
    let mut client = world.open(json!({ "window": 8000 }));
    for start in (0..count).step_by(batch) {
        let step = |at: usize| message(&format!("{}:message {at:06} {}", ["A", "U"][at % 2], "word ".repeat(20)));
        client.append((start..start + batch).map(step).collect::<Value>());
        client.prepare();
    }
    world
}

#[test]
fn opening_a_hundred_times_the_history_reads_at_most_twice_the_bytes() {
    let read = |world: World| {
        world.store().bytes_read = 0;
        let mut client = world.reopen();
        let opening = world.store().bytes_read;
        client.prepare();
        client.ok("transcript", json!({ "limit": 50 }));
        [opening, world.store().bytes_read]
    };
    let (small, large) = (read(grown(1000, 500)), read(grown(100_000, 500)));
    assert!(large[0] <= 2 * small[0] && large[1] <= 2 * small[1], "{large:?} against {small:?}");
}

#[test]
fn twice_the_appends_write_about_twice_the_bytes() {
    for has_ids in [false, true] {
        let written = |count: usize| {
            let world = World::default();
            let mut client = world.open(json!({}));
            for at in 0..count {
                let step = format!("{}:{}", ["U", "A"][at % 2], "x".repeat(1000));
                client.ok("append", json!({ "messages": message(&step), "id": has_ids.then(|| format!("m{at}")) }));
            }
            world.store().bytes_written
        };
        let (once, twice) = (written(2000), written(4000));
        assert!(twice * 10 <= once * 21 && once < 2000 * 2500, "{twice} against {once}");
    }
}

#[test]
fn entries_that_the_model_never_sees_are_not_read_for_a_request() {
    let world = World::default();
    let mut client = world.open(json!({}));
    client.play("U:one");
    client.ok("appendCustom", json!({ "name": "trace", "items": vec![json!({ "data": "x".repeat(1000) }); 2000] }));
    client.play("A:two; U:three");
    world.store().bytes_read = 0;
    assert_eq!(world.reopen().prepare().outline(), "U:one; A:two; U:three");
    assert!(world.store().bytes_read < 5000);
}
