//! The conversations that were relayed last. They only save work: the store has all that finds and fits a request.

use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};

use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::incoming::Incoming;
use super::outgoing::Draft;
use crate::effect::{Io, Signal};
use crate::error::{Code, Result};
use crate::json::{Json, Object};
use crate::log::{Log, Place};
use crate::model::address::Address;
use crate::model::dialect::Dialect;
use crate::session::handle::Functions;
use crate::session::settings::StoredSettings;
use crate::session::sync::Mark;
use crate::session::{Handle, Session, open};

/// A conversation counts as its last request, up to what a window holds, and this much more.
const KEPT_BYTES_MAX: usize = 24 << 20;
const CONVERSATION_BYTES_MAX: usize = 4 << 20;
const CONVERSATION_BYTES_MIN: usize = 16 << 10;
/// In each of two generations.
const MARKS_MAX: usize = 50_000;
/// A client's limit on output is often just the most that the model can write, and keeping that free would leave
/// little room. So only a small one takes the place of the usual reserve.
const MEANT_LIMIT_TOKENS_MAX: u64 = 1024;
/// For a model that the catalog does not list. Its first refusal teaches the real one.
const UNKNOWN_WINDOW: u64 = 2_000_000;

#[derive(Default)]
pub struct Relay {
    /// The one that was used last comes last.
    conversations: RefCell<Vec<Rc<Conversation>>>,
    /// By the hash of a message's text, the newer generation first.
    marks: RefCell<[FxHashMap<u64, Mark>; 2]>,
}

pub struct Conversation {
    pub address: Address,
    pub handle: Rc<Handle>,
    pub draft: RefCell<Draft>,
    /// Given once the reply to the latest turn has been stored or given up.
    pub answering: RefCell<Weak<Signal>>,
    /// The provider has refused the client's own messages, and taken them with every repair.
    pub needs_precautions: Cell<bool>,
    /// How many requests in a row the client has given up while they were being fitted.
    pub abandoned: Cell<u8>,
    /// The parameters, the limit and the latest entry of settings that the session's passing settings follow from.
    passed: RefCell<Option<(Json, Option<u64>, u64)>>,
    bytes: Cell<usize>,
}

impl Relay {
    pub fn mark_of(&self, dialect: Dialect, raw: &Json) -> Result<Mark> {
        let key = xxh3_64_with_seed(raw.raw().as_bytes(), dialect as u64);
        let [newer, older] = &mut *self.marks.borrow_mut();
        if let Some(mark) = newer.get(&key) {
            return Ok(*mark);
        }
        let mark = older.get(&key).map_or_else(|| Mark::read(dialect, raw), |mark| Ok(*mark))?;
        if newer.len() >= MARKS_MAX {
            *older = std::mem::take(newer);
        }
        newer.insert(key, mark);
        Ok(mark)
    }

    /// `None` if nothing is stored there.
    pub async fn find(&self, io: &Io, place: &Place) -> Result<Option<Rc<Conversation>>> {
        if let Some(kept) = self.kept(&place.address) {
            return Ok(Some(kept));
        }
        let Some(log) = Log::open(io, place).await? else { return Ok(None) };
        log.require_ready()?;
        Ok(Some(self.keep(io, Session::new(log))))
    }

    /// Opens the conversation, and records `settings`.
    pub async fn create(&self, io: &Io, place: &Place, settings: &Json) -> Result<Rc<Conversation>> {
        Ok(self.keep(io, open::open_session(io, place, settings, true).await?.0))
    }

    pub fn forget(&self, address: &Address) {
        self.conversations.borrow_mut().retain(|kept| kept.address != *address);
    }

    fn kept(&self, address: &Address) -> Option<Rc<Conversation>> {
        let mut all = self.conversations.borrow_mut();
        let at = all.iter().rposition(|kept| kept.address == *address)?;
        all[at..].rotate_left(1);
        all.last().cloned()
    }

    fn keep(&self, io: &Io, session: Session) -> Rc<Conversation> {
        // Another request may have opened it meanwhile.
        self.kept(&session.log.reader.place.address).unwrap_or_else(|| {
            let conversation = Rc::new(Conversation::new(io, session));
            self.conversations.borrow_mut().push(conversation.clone());
            self.make_room();
            conversation
        })
    }

    /// Drops the conversations that have been idle longest.
    pub fn make_room(&self) {
        let mut all = self.conversations.borrow_mut();
        let mut bytes: usize = all.iter().map(|kept| kept.bytes.get()).sum();
        all.retain(|kept| {
            let stays = bytes <= KEPT_BYTES_MAX || Rc::strong_count(kept) > 1;
            bytes -= if stays { 0 } else { kept.bytes.get() };
            stays
        });
    }
}

/// The request's settings, as changes to the session's. A window that was only assumed need not be taken back.
pub fn stated_settings(incoming: &Incoming, current: &StoredSettings) -> Json {
    let is_assumed =
        current.get("window").as_u64() == Some(UNKNOWN_WINDOW) && incoming.settings.get("window").is_null();
    if is_assumed { incoming.settings.retain(|name| name != "window") } else { incoming.settings.clone() }
}

impl Conversation {
    pub fn new(io: &Io, session: Session) -> Self {
        let address = session.log.reader.place.address.clone();
        let handle = Rc::new(Handle::new(session, Functions::default(), None, io.catalog.clone()));
        let (draft, answering, needs_precautions, abandoned, passed) = Default::default();
        Self {
            address,
            handle,
            draft,
            answering,
            needs_precautions,
            abandoned,
            passed,
            bytes: CONVERSATION_BYTES_MIN.into(),
        }
    }

    /// Has the session make its requests for the client's parameters, without recording them: some change each time.
    pub async fn pass_parameters(&self, session: &mut Session, io: &Io, incoming: &Incoming) -> Result<()> {
        self.bytes.set(CONVERSATION_BYTES_MIN + incoming.bytes.min(CONVERSATION_BYTES_MAX));
        let (extra, limit) = (incoming.parameters(), incoming.output_limit().map(|(_, tokens)| tokens));
        let changed_at = session.log.state().settings.values().copied().max().unwrap_or_default();
        let is_same =
            |(own, own_limit, at): &(Json, _, _)| (*own_limit, *at) == (limit, changed_at) && own.means(&extra);
        if self.passed.borrow().as_ref().is_some_and(is_same) {
            return Ok(());
        }
        self.passed.take();
        session.pass_settings(Json::NULL);
        let recorded = session.settings(io).await?;
        let [profile, compaction] = recorded.0.fields(["profile", "compaction"]);
        // A summary is paid for with the client's key, so it is asked for only when a request needs it. And what the
        // model has yet to see is clipped only as far as the window demands.
        let sparing = Object::new().field("background", &false).field("clipTokens", &UNKNOWN_WINDOW);
        let mut passing = Object::new()
            .field("extra", &extra)
            .field("maxOutput", &Json::NULL)
            // The client has neither the tools of `recall`, nor a wish for cache markers beside its own.
            .field("recall", &false)
            .field("profile", &profile.with("cacheMarkers", &false))
            .field("compaction", &compaction.or(sparing.json()))
            .json();
        let is_unknown = recorded.target().is_err_and(|error| error.code == Code::UnknownModel);
        if is_unknown {
            passing = passing.with("window", &UNKNOWN_WINDOW);
        }
        session.pass_settings(passing.clone());
        let target = session.settings(io).await?.target()?;
        // The usual reserve includes a budget for thinking, which the client's limit covers already.
        let is_limit_meant = target.thinking_budget().is_some() && !is_unknown;
        let usual = target.output_reserve().min(if is_limit_meant { u64::MAX } else { MEANT_LIMIT_TOKENS_MAX });
        session.pass_settings(passing.with("maxOutput", &limit.filter(|limit| (1..=usual).contains(limit))));
        self.passed.replace(Some((extra, limit, changed_at)));
        Ok(())
    }
}
