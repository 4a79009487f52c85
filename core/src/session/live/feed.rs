//! Publishes the answer of `send` while it arrives. The exchange only hands over what it hears, and never waits.

use std::cell::{Cell, OnceCell, RefCell};
use std::future::poll_fn;
use std::pin::pin;
use std::task::Poll;

use super::TICK_MS;
use super::writer::{PATIENCE_MS, Writer};
use crate::effect::{Io, first};
use crate::json::Json;
use crate::log::Reader;
use crate::log::entry::Basis;
use crate::model::event::Event;
use crate::session::Handle;
use crate::session::secrets::Screen;

#[derive(Default)]
pub struct Feed {
    /// The request that the writer has not been told of.
    asked: Cell<Option<Basis>>,
    reader: OnceCell<Reader>,
    screen: RefCell<Option<Screen>>,
    heard: RefCell<Vec<Json>>,
    is_over: Cell<bool>,
}

impl Feed {
    /// The model is being asked.
    pub async fn ask(&self, handle: &Handle, io: &Io, basis: Basis) {
        let mut session = handle.lock(io).await;
        let _ = self.reader.set(session.log.reader.clone());
        self.screen.replace(Screen::of(&mut session, io).await.unwrap_or(Some(Screen::LostFunction)));
        self.asked.set(Some(basis));
        self.heard.take();
    }

    pub fn hear(&self, event: &Event) {
        self.heard.borrow_mut().extend(Json::from_value(event));
    }

    /// Runs `exchange`, and publishes what it tells this feed. Both are one task, so each sees the other's steps at once.
    pub async fn publish<T>(&self, io: &Io, exchange: impl Future<Output = T>) -> T {
        let (mut exchange, mut writing, mut has_written) = (pin!(exchange), pin!(self.write(io)), false);
        let outcome = poll_fn(|context| {
            let outcome = exchange.as_mut().poll(context);
            self.is_over.set(outcome.is_ready());
            has_written = has_written || writing.as_mut().poll(context).is_ready();
            outcome
        })
        .await;
        if !has_written {
            first(writing, io.pause(PATIENCE_MS)).await;
        }
        outcome
    }

    async fn write(&self, io: &Io) {
        self.news().await;
        let Some((basis, reader)) = self.asked.get().zip(self.reader.get()) else { return };
        let mut writer = Writer::new(io, basis.seq);
        while !self.is_over.get() {
            self.asked.take().into_iter().for_each(|basis| writer.ask(basis));
            writer.add(reader, self.screen.borrow().as_ref(), &self.heard.take());
            writer.flush(io, reader).await;
            first(self.news(), io.pause(TICK_MS)).await;
        }
        writer.end(io, reader).await;
    }

    async fn news(&self) {
        poll_fn(|_| if self.is_over.get() || self.asked.get().is_some() { Poll::Ready(()) } else { Poll::Pending })
            .await
    }
}
