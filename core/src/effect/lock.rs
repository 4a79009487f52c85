//! A first-come, first-served lock, so that commands on one handle take effect in the order of their calls.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::future::poll_fn;
use std::ops::{Deref, DerefMut};
use std::pin::pin;
use std::task::Poll;

use super::io::{Io, Wake};

pub struct Lock<T> {
    /// Absent while a guard has it.
    value: Cell<Option<Box<T>>>,
    tickets_issued: Cell<u64>,
    now_serving: Cell<u64>,
    waiting: RefCell<VecDeque<Wake>>,
    /// The task that is running has the turn already.
    is_handed_on: Cell<bool>,
}

pub struct Guard<'a, T> {
    lock: &'a Lock<T>,
    /// `None` only within [`unlocked`](Self::unlocked) and [`hand_to`](Self::hand_to).
    value: Option<Box<T>>,
}

impl<T> Lock<T> {
    pub fn new(value: T) -> Self {
        let (tickets_issued, now_serving) = (Cell::new(0), Cell::new(0));
        Self {
            value: Cell::new(Some(Box::new(value))),
            tickets_issued,
            now_serving,
            waiting: RefCell::default(),
            is_handed_on: Cell::new(false),
        }
    }

    /// Tasks are never cancelled, so every ticket is served.
    pub async fn lock(&self, io: &Io) -> Guard<'_, T> {
        if self.is_handed_on.take() {
            return Guard { lock: self, value: self.value.take() };
        }
        let ticket = self.tickets_issued.replace(self.tickets_issued.get() + 1);
        if ticket != self.now_serving.get() {
            self.waiting.borrow_mut().push_back(io.wake_current());
            poll_fn(|_| if ticket == self.now_serving.get() { Poll::Ready(()) } else { Poll::Pending }).await;
        }
        Guard { lock: self, value: self.value.take() }
    }

    /// [`Guard::unlocked`] for code that has `held` and not its guard. That guard has `stand_in` meanwhile.
    pub async fn lend<R>(&self, io: &Io, held: &mut T, stand_in: T, work: impl Future<Output = R>) -> R {
        let mut guard = Guard { lock: self, value: Some(Box::new(std::mem::replace(held, stand_in))) };
        let outcome = guard.unlocked(io, work).await;
        // Left empty, this guard releases nothing, and the other one has the lock again.
        if let Some(value) = guard.value.take() {
            *held = *value;
        }
        outcome
    }

    fn serve_next(&self) {
        self.now_serving.set(self.now_serving.get() + 1);
        if let Some(next) = self.waiting.borrow_mut().pop_front() {
            next.wake();
        }
    }

    pub fn is_locked(&self) -> bool {
        self.tickets_issued.get() != self.now_serving.get()
    }
}

impl<T> Guard<'_, T> {
    /// Lets go of the lock while `work` runs, then waits in line for it again.
    pub async fn unlocked<R>(&mut self, io: &Io, work: impl Future<Output = R>) -> R {
        self.release();
        let outcome = work.await;
        *self = self.lock.lock(io).await;
        outcome
    }

    /// Lets go of the lock and runs `work`, which keeps this place in line if it asks for the lock at once.
    pub async fn hand_to<R>(mut self, work: impl Future<Output = R>) -> R {
        self.lock.value.set(self.value.take());
        self.lock.is_handed_on.set(true);
        let mut work = pin!(work);
        poll_fn(|context| {
            let progress = work.as_mut().poll(context);
            if self.lock.is_handed_on.take() {
                self.lock.serve_next();
            }
            progress
        })
        .await
    }

    fn release(&mut self) {
        if let Some(value) = self.value.take() {
            self.lock.value.set(Some(value));
            self.lock.serve_next();
        }
    }
}

impl<T> Drop for Guard<'_, T> {
    fn drop(&mut self) {
        self.release();
    }
}

impl<T> Deref for Guard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.value.as_ref().expect("`unlocked` borrows the guard until it has the lock again")
    }
}

impl<T> DerefMut for Guard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        self.value.as_mut().expect("`unlocked` borrows the guard until it has the lock again")
    }
}
