//! Lets tasks wait until another says that something has happened.

use std::cell::{Cell, RefCell};
use std::future::poll_fn;
use std::task::Poll;

use super::io::{Io, Wake, first};

#[derive(Default)]
pub struct Signal {
    is_given: Cell<bool>,
    waiting: RefCell<Vec<Wake>>,
}

impl Signal {
    pub fn give(&self) {
        self.is_given.set(true);
        self.waiting.take().iter().for_each(Wake::wake);
    }

    pub fn is_given(&self) -> bool {
        self.is_given.get()
    }

    /// Ends once the signal has been given, or after `delay_ms`.
    pub async fn wait(&self, io: &Io, delay_ms: u32) {
        self.waiting.borrow_mut().push(io.wake_current());
        let given = poll_fn(|_| if self.is_given() { Poll::Ready(()) } else { Poll::Pending });
        first(given, io.pause(delay_ms)).await;
    }
}
