//! Costs are counted in allocations and their bytes, never timed.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use serde_json::json;

use crate::growth::grown;
use crate::support::script::message;
use crate::support::{World, returns};
use crate::tools::asked;

thread_local! {
    /// How many, and how many bytes. Each test has a thread of its own.
    static ALLOCATED: Cell<[usize; 2]> = const { Cell::new([0; 2]) };
}

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: every call goes to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let [count, bytes] = ALLOCATED.get();
        ALLOCATED.set([count + 1, bytes + layout.size()]);
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        unsafe { System.dealloc(pointer, layout) }
    }
}

fn allocated(work: impl FnOnce()) -> [usize; 2] {
    ALLOCATED.set([0; 2]);
    work();
    ALLOCATED.get()
}

#[test]
fn twenty_times_the_history_allocates_about_as_much_to_resume_step_and_page() {
    let costs = |count: usize| {
        let (world, mut client) = (grown(count, 500), None);
        let resume = allocated(|| drop(client.insert(world.reopen()).prepare()));
        let mut client = client.unwrap();
        let step = allocated(|| {
            client.append(message("U:one more"));
            client.prepare();
        });
        let page = allocated(|| drop(client.ok("transcript", json!({ "limit": 50, "before": count / 3 }))));
        [resume, step, page].concat()
    };
    let (short, long) = (costs(1000), costs(20_000));
    assert!(short.iter().zip(&long).all(|(short, long)| 2 * long <= 3 * short), "{long:?} against {short:?}");
}

#[test]
fn twenty_times_the_versions_allocate_about_as_much_to_step_and_page() {
    let costs = |turns: usize| {
        let mut client = World::default().open(json!({ "window": 8000 }));
        for turn in 0..turns {
            let question = client.play(&format!("U:question {turn:06} {}; A:first", "word ".repeat(20)))[0];
            client.ok("rewind", json!({ "to": question }));
            client.play("A:second");
        }
        client.ok("compact", json!({}));
        client.prepare();
        let step = allocated(|| {
            client.append(message("U:one more"));
            client.prepare();
        });
        [step, allocated(|| drop(client.ok("transcript", json!({ "limit": 50 }))))].concat()
    };
    let (short, long) = (costs(200), costs(4000));
    assert!(short.iter().zip(&long).all(|(short, long)| 2 * long <= 3 * short), "{long:?} against {short:?}");
}

#[test]
fn running_four_times_the_calls_allocates_about_four_times_as_much() {
    let cost = |count: usize| {
        let (_, mut client, batch) = asked(&(0..count).fold("A:".to_owned(), |step, at| format!("{step}+c{at}")));
        allocated(|| {
            let run = client.start("runTools", batch);
            while let Some(call) = client.waiting.pop_front() {
                client.answer(&call, returns(json!("ok")));
            }
            assert_eq!(client.result(run).unwrap()["results"].as_array().unwrap().len(), count);
        })
    };
    let (few, many) = (cost(100), cost(400));
    assert!(few.iter().zip(&many).all(|(few, many)| *many <= 5 * few), "{many:?} against {few:?}");
}
