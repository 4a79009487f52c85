//! One append-only log, and the fold over it.

mod append;
pub mod bill;
pub mod card;
pub mod entry;
pub mod facts;
pub mod glance;
mod index;
pub mod listing;
mod lookup;
mod media;
mod reader;
mod receipt;
pub mod record;
pub mod remedy;
pub mod removal;
mod replace;
pub mod seal;
mod slots;
mod snapshot;
mod state;
pub mod store;
pub mod sums;
mod tally;
mod versions;
mod window;

use std::rc::Rc;

use rustc_hash::FxHashMap;

use entry::{Entry, Kind};
use index::Index;
use reader::{PAGE_BYTES, PAGE_RECORDS};
pub use reader::{Reader, Scan};
pub use receipt::Receipt;
pub use replace::{Outcome, Replacing};
pub use slots::{Slot, Slots};
pub use snapshot::NAME as SNAPSHOT;
pub use state::{Branch, Range, State, runs, take_from_last_run};
pub use store::Place;
pub use tally::Account;
pub use versions::Version;
pub use window::Window;

use crate::effect::{Io, Page, seldom};
use crate::error::{Code, Error, Result};
use crate::json::ToJson;
use crate::model::damage::Damage;

/// What a handle knows of a log. Even after a failure, its state is the fold of the log's first `head` entries.
pub struct Log {
    pub reader: Reader,
    state: State,
    head_id: String,
    /// Read when a command first needs the live context.
    window: Option<Window>,
    /// A cache of the entries whose `seq` the state holds, such as the latest compaction and the settings.
    pointed: FxHashMap<u64, Rc<Entry>>,
    index: Index,
    /// What only the store can see, such as a torn batch.
    store_damage: Vec<String>,
    writes: append::Writes,
    loose_media: media::LooseMedia,
}

impl Log {
    pub fn empty(place: Place, stored_id: &str) -> Self {
        Self {
            reader: Reader::new(Rc::new(place), stored_id),
            state: State::default(),
            head_id: String::new(),
            window: None,
            pointed: FxHashMap::default(),
            index: Index::default(),
            store_damage: Vec::new(),
            writes: append::Writes::default(),
            loose_media: media::LooseMedia::default(),
        }
    }

    /// Reads the snapshot and folds the newer entries over it. `None` if nothing is stored there. Writes nothing.
    pub async fn open(io: &Io, place: &Place) -> Result<Option<Self>> {
        if let Some(log) = Self::open_from_snapshot(io, place).await? {
            return Ok(Some(log));
        }
        let Some(page) = place.read(io, 1, PAGE_RECORDS, PAGE_BYTES).await? else { return Ok(None) };
        if page.head == 0 {
            let (address, damage) = (place.address.to_json(), page.damage.join(" "));
            let message = format!(
                "The log at {address} has lost its first entry. {damage} Import its file to recover the rest, or \
                 restore it, or delete it."
            );
            return Err(Error::new(Code::LogDamaged, message));
        }
        let mut log = Self::empty(place.clone(), &page.log_id);
        let page = log.reader.check(Some(page), 1, PAGE_RECORDS)?;
        log.catch_up(io, page).await?;
        Ok(Some(log))
    }

    /// Like [`open`](Self::open), where an absent log is an error.
    pub async fn open_existing(io: &Io, place: &Place) -> Result<Self> {
        Self::open(io, place).await?.ok_or_else(|| {
            let message =
                format!("No session is stored at {}. Check the address, or create it.", place.address.to_json());
            Error::new(Code::SessionNotFound, message)
        })
    }

    async fn open_from_snapshot(io: &Io, place: &Place) -> Result<Option<Self>> {
        let stored = place.get_cached(io, snapshot::NAME).await;
        let Some(snapshot) = stored.as_ref().and_then(snapshot::decode) else { return Ok(None) };
        let Some(mut page) = place.read(io, snapshot.state.head, PAGE_RECORDS, PAGE_BYTES).await? else {
            return Ok(None);
        };
        let is_ours =
            page.records.first().is_some_and(|first| record::has_id(first, snapshot.state.head, &snapshot.head_id));
        if page.log_id != snapshot.log_id || !is_ours {
            return Ok(None);
        }
        page.records.remove(0);
        let mut log =
            Self { state: snapshot.state, head_id: snapshot.head_id, ..Self::empty(place.clone(), &page.log_id) };
        log.catch_up(io, page).await?;
        Ok(Some(log))
    }

    pub fn state(&self) -> &State {
        &self.state
    }

    pub fn branch(&self) -> &Branch {
        &self.state.branch
    }

    pub fn head(&self) -> u64 {
        self.state.head
    }

    /// Folds what other writers have committed.
    pub async fn sync(&mut self, io: &Io) -> Result<()> {
        let page = self.reader.page(io, self.head() + 1, PAGE_RECORDS).await?;
        self.take_news(io, page).await
    }

    /// `page` starts after the head.
    async fn take_news(&mut self, io: &Io, page: Page) -> Result<()> {
        if self.reader.is_replaced_in(&page) {
            return seldom(self.reopen(io)).await;
        }
        if page.head >= self.head() {
            return self.catch_up(io, page).await;
        }
        let lost = format!("The log was cut from {} entries to {}.", self.head(), page.head);
        self.refold(io).await?;
        self.store_damage.push(lost);
        Ok(())
    }

    /// Forgets all that was read, since a redaction has rewritten the log.
    async fn reopen(&mut self, io: &Io) -> Result<()> {
        let fresh = Self::open(io, &self.reader.place).await?.filter(|fresh| fresh.reader.log_id == self.reader.log_id);
        let mut fresh = fresh.ok_or_else(|| self.reader.gone())?;
        self.loose_media.put_again(io, &fresh.reader).await?;
        (fresh.writes, fresh.loose_media) = (std::mem::take(&mut self.writes), std::mem::take(&mut self.loose_media));
        *self = fresh;
        Ok(())
    }

    /// Folds the whole log again, for when the state points at something that is not there any more.
    pub async fn refold(&mut self, io: &Io) -> Result<()> {
        let mut fresh = Self::empty((*self.reader.place).clone(), &self.reader.stored_id);
        let page = fresh.reader.page(io, 1, PAGE_RECORDS).await?;
        fresh.catch_up(io, page).await?;
        fresh.loose_media = std::mem::take(&mut self.loose_media);
        *self = fresh;
        Ok(())
    }

    /// `page` starts after the head. Entries that land after it was read are left for the next command.
    async fn catch_up(&mut self, io: &Io, mut page: Page) -> Result<()> {
        let target = page.head;
        loop {
            for message in page.damage {
                if !self.store_damage.contains(&message) {
                    self.store_damage.push(message);
                }
            }
            for text in page.records {
                let entry = self.reader.decode(io, self.head() + 1, text).await?;
                self.fold(Rc::new(entry));
            }
            if self.head() >= target.min(page.head) {
                return Ok(());
            }
            page = self.reader.page(io, self.head() + 1, PAGE_RECORDS).await?;
        }
    }

    fn fold(&mut self, entry: Rc<Entry>) {
        let first_kept = self.branch().first_kept;
        self.state.apply(&entry);
        self.head_id.clone_from(&entry.id);
        if matches!(entry.kind, Kind::Settings { .. } | Kind::Compaction(_) | Kind::Mask(_)) {
            self.remember(entry.clone());
        }
        let now_kept = self.branch().first_kept;
        match (&entry.kind, &mut self.window) {
            (_, None) => {}
            (Kind::Compaction(_), Some(window)) if now_kept >= first_kept => window.keep_from(now_kept),
            (Kind::Compaction(_) | Kind::Rewind { .. }, _) => self.window = None,
            (_, Some(window)) if now_kept > 0 && entry.seq >= now_kept => window.push(entry),
            _ => {}
        }
    }

    /// The live context's entries, read on first use. `bytes_max` caps the memory that they take.
    pub async fn window(&mut self, io: &Io, bytes_max: u64) -> Result<&Window> {
        let window = match self.window.take().filter(|window| window.bytes_max == bytes_max) {
            Some(window) => window,
            None => {
                let (mut window, mut scan) = (Window::new(bytes_max), self.reader.scan_conversation(self.state.live()));
                while let Some(entry) = scan.next(io).await? {
                    window.push(Rc::new(entry));
                }
                window
            }
        };
        Ok(self.window.insert(window))
    }

    /// The window, if a command has read it.
    pub fn loaded_window(&self) -> Option<&Window> {
        self.window.as_ref()
    }

    /// All damage that this handle has met, as `{ seq?, message }`.
    pub fn damage(&self) -> Vec<Damage> {
        let in_window = self.window.iter().flat_map(|window| &window.damaged);
        let pointed = self.pointed.values().filter(|entry| entry.kind == Kind::Damaged).map(|entry| &entry.seq);
        let mut damaged: Vec<_> = self.state.damaged.iter().chain(in_window).chain(pointed).copied().collect();
        damaged.sort_unstable();
        damaged.dedup();
        let records = damaged.into_iter().map(|seq| {
            let message = format!("Entry {seq} is damaged, and is left out. The store lost it or changed its text.");
            Damage { seq: Some(seq), ..Damage::new(message) }
        });
        records.chain(self.store_damage.iter().map(Damage::new)).collect()
    }
}
