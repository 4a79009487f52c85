//! One append-only log, and the fold over it.

mod append;
pub mod bill;
pub mod card;
mod combined;
pub mod entry;
pub mod facts;
pub mod glance;
mod index;
pub mod listing;
mod lookup;
mod media;
mod open;
mod reader;
mod receipt;
mod recent;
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
mod unread;
mod versions;
mod window;

use std::cell::RefCell;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use entry::{Entry, Kind};
use index::Index;
pub use open::Ahead;
use reader::PAGE_RECORDS;
pub use reader::{Reader, Scan};
pub use receipt::Receipt;
use recent::{Recent, RecentScan};
pub use replace::{Outcome, Replacing};
pub use slots::{Slot, Slots};
pub use snapshot::NAME as SNAPSHOT;
pub use state::{Branch, Range, State, runs};
pub use store::Place;
pub use tally::Account;
pub use unread::Unread;
pub use versions::Version;
pub use window::Window;

use crate::effect::{Io, Page, seldom};
use crate::error::Result;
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
    recent: RefCell<Recent>,
    index: Index,
    /// What only the store can see, such as a torn batch.
    store_damage: Vec<String>,
    /// When the store last showed where the log ends, in milliseconds since 1970.
    pub checked_at: u64,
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
            recent: RefCell::default(),
            index: Index::default(),
            store_damage: Vec::new(),
            checked_at: 0,
            writes: append::Writes::default(),
            loose_media: media::LooseMedia::default(),
        }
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
        self.checked_at = io.now_ms();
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
        self.recent.get_mut().insert(entry.clone());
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
                let (mut window, mut scan) = (Window::new(bytes_max), self.scan_conversation(self.state.live()));
                while let Some(entry) = scan.next(io).await? {
                    window.push(entry);
                }
                self.recent.get_mut().drop_ahead();
                window
            }
        };
        Ok(self.window.insert(window))
    }

    /// As [`Reader::scan`], for entries that this handle may have met lately.
    pub fn scan(&self, ranges: Vec<Range>) -> RecentScan<'_> {
        RecentScan::new(self, self.reader.scan(ranges))
    }

    /// As [`Reader::scan_conversation`], for entries that this handle may have met lately.
    pub fn scan_conversation(&self, ranges: Vec<Range>) -> RecentScan<'_> {
        RecentScan::new(self, self.reader.scan_conversation(ranges))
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
