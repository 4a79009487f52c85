//! Keeps one answer's notice and pages in the store. Nothing here fails: the answer goes on without them.

use super::HEARTBEAT_MS;
use super::notice::{self, Key, Notice};
use crate::effect::Io;
use crate::error::Result;
use crate::json::{Json, Object, floor_boundary};
use crate::log::Reader;
use crate::log::entry::Basis;
use crate::session::secrets::{self, Screen};

const WRITER_ID_CHARS: usize = 10;
/// Above this the notice's pieces go to a page. So each write repeats little, and a long answer has few pages.
const NOTICE_BYTES_MAX: usize = 1 << 10;
/// JSON may spell a byte of text in six, and a page holds a piece beside what the notice had.
const PIECES_PER_VALUE: usize = 8;
/// An answer that has not said that it has ended looks busy for a whole lease.
const ENDING_ATTEMPTS_MAX: usize = 3;
/// How long an answer waits for a store that does not answer.
pub const PATIENCE_MS: u32 = 3_000;

/// It is plain data, so that an adapter can hold it between commands.
#[derive(Default)]
pub struct Writer {
    notice: Notice,
    /// The events that have come since the last write.
    unwritten: Vec<Json>,
    /// The event with the text that may be the start of a secret, or `null`.
    held: Json,
    has_news: bool,
    /// The last write failed, so the next waits for the heartbeat.
    is_failing: bool,
    /// A later writer has taken over.
    has_yielded: bool,
}

impl Writer {
    /// For an answer that begins after the entry `since`.
    pub fn new(io: &Io, since: u64) -> Self {
        let key = Key { basis: since, writer: io.random_id(WRITER_ID_CHARS), ..Key::default() };
        Self { notice: Notice { key, since, ..Notice::default() }, has_news: true, ..Self::default() }
    }

    pub fn from_json(json: &Json) -> Self {
        Self {
            notice: Notice::from_json(json),
            unwritten: json.get("unwritten").items().collect(),
            held: json.get("held"),
            has_news: json.get("news").is_true(),
            is_failing: json.get("failing").is_true(),
            has_yielded: json.get("yielded").is_true(),
        }
    }

    pub fn json(&self) -> Json {
        let object =
            self.notice.object().list("unwritten", &self.unwritten).optional("held", &self.held.clone().present());
        object.flag("news", self.has_news).flag("failing", self.is_failing).flag("yielded", self.has_yielded).json()
    }

    pub fn since(&self) -> u64 {
        self.notice.since
    }

    pub fn has_ended(&self) -> bool {
        self.notice.has_ended
    }

    /// Whether the store has yet to take something that it must know.
    pub fn is_behind(&self) -> bool {
        self.has_news
    }

    /// The model is asked for the next response, whose text starts afresh.
    pub fn ask(&mut self, basis: Basis) {
        let Notice { key, since, last, pages, pieces, .. } = &mut self.notice;
        // A framework that retries sends its old request again, under a new claim.
        (key.basis, key.step, *last, *pages) = (basis.seq.max(*since), key.step + 1, basis.last, 0);
        pieces.clear();
        self.unwritten.clear();
        (self.held, self.has_news) = (Json::NULL, true);
    }

    /// Takes the response's next `text`, `reasoning` and `call` events, and joins or splits them into pieces.
    pub fn add(&mut self, reader: &Reader, screen: Option<&Screen>, events: &[Json]) {
        if self.has_yielded {
            return;
        }
        let settled = screen.map(|screen| secrets::live::settled(screen, &mut self.held, events));
        let events = settled.as_deref().unwrap_or(events);
        let bytes_max = reader.place.chunk_bytes() / PIECES_PER_VALUE;
        for run in events.chunk_by(|left, right| left.get("text").is_string() && left.get("type") == right.get("type"))
        {
            if !run[0].get("text").is_string() {
                self.unwritten.extend((run[0].raw().len() <= bytes_max).then(|| run[0].clone()));
            }
            let mut text = String::new();
            run.iter().for_each(|event| text += &event.get("text").text());
            let mut rest = text.as_str();
            while !rest.is_empty() {
                let piece = floor_boundary(rest, bytes_max);
                self.unwritten.push(Object::new().field("type", &run[0].get("type")).field("text", piece).json());
                rest = &rest[piece.len()..];
            }
        }
        self.has_news |= !self.unwritten.is_empty();
    }

    /// Writes what is new, or else a heartbeat if one is due.
    pub async fn flush(&mut self, io: &Io, reader: &Reader) {
        if (self.has_news && !self.is_failing) || io.now_ms().abs_diff(self.notice.time) >= HEARTBEAT_MS {
            self.attempt(io, reader).await;
        }
    }

    /// Removes the text, and gives up the lease.
    pub async fn end(&mut self, io: &Io, reader: &Reader) {
        (self.notice.has_ended, self.notice.pages) = (true, 0);
        self.notice.pieces.clear();
        self.unwritten.clear();
        self.has_news = !self.has_yielded;
        for _ in 0..ENDING_ATTEMPTS_MAX {
            self.attempt(io, reader).await;
            if !self.is_failing {
                return;
            }
        }
    }

    async fn attempt(&mut self, io: &Io, reader: &Reader) {
        if self.has_yielded {
            return;
        }
        (self.notice.beat, self.notice.time) = (self.notice.beat + 1, io.now_ms());
        let failure = self.write(io, reader).await.err();
        if let Some(error) = failure.as_ref().filter(|_| !self.is_failing) {
            io.warn(format!("Followers may not see this answer until it is stored. {}", error.message));
        }
        (self.is_failing, self.has_news) = (failure.is_some(), failure.is_some());
    }

    async fn write(&mut self, io: &Io, reader: &Reader) -> Result<()> {
        // A put compares nothing, so only a look before each one keeps two writers from taking turns.
        let other = Notice::read(io, reader).await?.filter(|stored| stored.key.writer != self.notice.key.writer);
        if other.as_ref().is_some_and(|other| self.yields_to(other)) {
            (self.has_yielded, self.unwritten) = (true, Vec::new());
            return Ok(());
        }
        let unended = other.as_ref().filter(|other| self.notice.key.rank == 0 && !other.has_ended);
        if self.notice.has_ended || unended.is_some() {
            notice::wipe_pages(io, reader, unended.unwrap_or(&self.notice).pages_used).await?;
        }
        if self.notice.key.rank == 0 {
            self.notice.key.rank = other.map_or(0, |other| other.key.rank) + 1;
        }
        self.write_pieces(io, reader).await?;
        self.notice.write(io, reader).await
    }

    fn yields_to(&self, other: &Notice) -> bool {
        let own = &self.notice;
        match own.key.rank {
            0 => other.since > own.since && !other.has_ended,
            rank => (other.since, other.key.rank, &other.key.writer) > (own.since, rank, &own.key.writer),
        }
    }

    /// A page begins with the pieces that the notice had, so a follower's place in them holds when they move.
    async fn write_pieces(&mut self, io: &Io, reader: &Reader) -> Result<()> {
        let room = reader.place.chunk_bytes() - NOTICE_BYTES_MAX;
        let bytes = |pieces: &[Json]| pieces.iter().map(|piece| piece.raw().len() + 1).sum::<usize>();
        let Self { notice: Notice { key, pages, pages_used, pieces, .. }, unwritten, .. } = self;
        loop {
            let mut used = bytes(pieces);
            // A page whose write seemed to fail may have landed, so it is written again as it was.
            if used <= NOTICE_BYTES_MAX {
                let fits = |piece: &&Json| {
                    used += piece.raw().len() + 1;
                    used <= room
                };
                let count = unwritten.iter().take_while(fits).count();
                pieces.extend(unwritten.drain(..count));
            }
            if bytes(pieces) <= NOTICE_BYTES_MAX {
                return Ok(());
            }
            notice::write_page(io, reader, key, *pages + 1, pieces).await?;
            *pages += 1;
            *pages_used = (*pages).max(*pages_used);
            pieces.clear();
        }
    }
}
