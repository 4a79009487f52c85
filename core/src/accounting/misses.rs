//! Finds the requests that read less from the cache than they could have, and why.
//!
//! It goes by the provider's counts alone, and compares each request with the one that it extends. So it needs no
//! prompt, and works on another harness's transcript too.

use std::collections::VecDeque;

use super::{PriceList, rounded};
use crate::effect::Io;
use crate::error::Result;
use crate::limits::PAGE_ROWS_MAX;
use crate::log::Reader;
use crate::log::entry::{Entry, Kind, MessageEntry};
use crate::model::catalog::Prices;
use crate::model::item::Usage;
use crate::model::usage::{CacheMiss, CacheReport, MissCause, Period};
use crate::provider::cache::{CACHED_TOKENS_MIN, LIFE_MS, LONG_LIFE_MS};
use crate::transfer::kept_changes::KeptChanges;

/// Caches lag a little behind, so with no change to blame, a request must have lost one part in so many.
const UNEXPLAINED_SHARE: u64 = 50;
/// How many requests, and how many changes, a rewind can go back over and still be followed.
const REMEMBERED_MAX: usize = 1024;
/// The first of these that applies is the cause: it lies furthest forward in the prompt.
const CHANGES: [MissCause; 4] = [MissCause::Tools, MissCause::System, MissCause::Compaction, MissCause::Mask];

/// A request that a later one may extend.
struct Request {
    /// The head when it was made, and the newest message in it.
    head: u64,
    last: u64,
    turn: u64,
    model: Option<String>,
    usage: Usage,
    /// The part of its prompt that a later one holds too.
    lasting: u64,
    /// When the cache last served it, and for how long that counts.
    used_at: u64,
    life_ms: u64,
}

struct Change {
    seq: u64,
    cause: MissCause,
    detail: String,
    survives_rewind: bool,
}

struct Walk<'a> {
    prices: &'a PriceList,
    period: Period,
    /// Those that no rewind has undone, oldest first.
    requests: VecDeque<Request>,
    changes: VecDeque<Change>,
    kept: KeptChanges,
    /// Some count has shown that the provider has a cache.
    has_cache: bool,
    misses: VecDeque<CacheMiss>,
    omitted: u64,
}

pub async fn cache_report(io: &Io, log: &Reader, head: u64, prices: &PriceList, period: Period) -> Result<CacheReport> {
    let (requests, changes, kept, misses) = Default::default();
    let mut walk = Walk { prices, period, requests, changes, kept, has_cache: false, misses, omitted: 0 };
    let mut scan = log.scan(vec![(1, head)]);
    while let Some(entry) = scan.next(io).await? {
        walk.take(&entry);
    }
    Ok(CacheReport { misses: walk.misses.into(), omitted: walk.omitted })
}

impl Walk<'_> {
    fn take(&mut self, entry: &Entry) {
        match &entry.kind {
            Kind::Message(message) => self.response(entry, message),
            // An import records settings where a batch begins, and not where they changed.
            Kind::Settings { changed, differs_at } if !entry.is_imported() => {
                let changed_at = |name: &str| {
                    format!("{} changed", differs_at.as_deref().filter(|at| at.starts_with(name)).unwrap_or(name))
                };
                for (name, _) in changed.entries() {
                    match &*name {
                        "tools" | "recall" => self.change(entry, MissCause::Tools, changed_at(&name)),
                        "system" => self.change(entry, MissCause::System, changed_at(&name)),
                        "extra" | "profile" | "issuer" | "dialect" | "window" => {
                            self.change(entry, MissCause::Unknown, format!("the setting {name} changed"));
                        }
                        _ => {}
                    }
                }
            }
            Kind::Compaction(_) => self.change(entry, MissCause::Compaction, "older turns were replaced".into()),
            Kind::Mask(_) => self.change(entry, MissCause::Mask, "old output became stubs".into()),
            Kind::Pin { .. } => self.change(entry, MissCause::Unknown, "a pin changed".into()),
            Kind::Redaction { .. } => self.change(entry, MissCause::Unknown, "text was redacted".into()),
            Kind::Remedy(_) => self.change(entry, MissCause::Unknown, "a refusal was remedied".into()),
            Kind::Custom { name, data } if entry.is_imported() => {
                if let Some((cause, detail)) = self.kept.read(name, data) {
                    self.change(entry, cause, detail.into());
                }
            }
            Kind::Rewind { to, switch, .. } => {
                let shared = switch.as_ref().map_or(*to, |switch| switch.after);
                self.requests.retain(|request| request.last <= shared);
                self.changes.retain(|change| change.survives_rewind || change.seq <= shared);
                self.change(entry, MissCause::Unknown, "the conversation was rewound".into());
            }
            Kind::Usage(bill) if bill.requests.is_empty() => self.misses.retain(|miss| Some(miss.seq) != bill.corrects),
            _ if entry.ends_fork() => (self.misses, self.omitted) = Default::default(),
            _ => {}
        }
    }

    fn change(&mut self, entry: &Entry, cause: MissCause, detail: String) {
        // A rewrite that a pause brought forward loses nothing that the pause had not.
        let is_idle = matches!(entry.kind, Kind::Compaction(_) | Kind::Mask(_));
        let cause = if is_idle && entry.record.get("body").get("idle").is_true() { MissCause::Idle } else { cause };
        let survives_rewind = entry.kind.survives_rewind();
        remember(&mut self.changes, Change { seq: entry.seq, cause, detail, survives_rewind });
    }

    fn response(&mut self, entry: &Entry, message: &MessageEntry) {
        let origin = &message.origin;
        let Some(usage) = origin.usage.filter(|usage| usage.input > 0) else { return };
        self.has_cache |= usage.cached > 0 || usage.cache_write > 0;
        let life_ms = match (usage.cache_write, usage.cache_write_1h) {
            (0, _) => {
                self.requests.back().filter(|last| last.model == origin.model).map_or(LIFE_MS, |last| last.life_ms)
            }
            (_, 0) => LIFE_MS,
            _ => LONG_LIFE_MS,
        };
        let (head, last) = message.basis.map_or((entry.seq, entry.seq), |basis| (basis.seq, basis.last));
        // The size of a `context` is an estimate, and one that is too low must not look like a miss.
        let lasting = usage.input.saturating_sub(origin.transient + origin.transient / 2);
        let model = origin.model.clone();
        let request = Request { head, last, turn: message.turn, model, usage, lasting, used_at: entry.time, life_ms };
        let is_copy = origin.is_copy || entry.is_imported_copy();
        if !is_copy && self.period.contains(entry.time) {
            self.misses.extend(self.miss(entry, message, &request));
            if self.misses.len() > PAGE_ROWS_MAX {
                self.misses.pop_front();
                self.omitted += 1;
            }
        }
        if message.aside.is_none() && !origin.is_detour {
            remember(&mut self.requests, request);
        } else if let Some(extended) = self.requests.back_mut().filter(|last| last.model == request.model) {
            extended.used_at = entry.time;
        }
    }

    fn miss(&self, entry: &Entry, message: &MessageEntry, request: &Request) -> Option<CacheMiss> {
        let (before, usage) = (self.requests.back()?, request.usage);
        // A provider that counts writes caches only what it has counted.
        let is_counted = usage.cache_write > 0 && before.model == request.model;
        let held = if is_counted { before.usage.cached.saturating_add(before.usage.cache_write) } else { u64::MAX };
        let possible = held.min(before.lasting).min(request.lasting);
        let tokens = Some(possible.saturating_sub(usage.cached)).filter(|tokens| *tokens >= CACHED_TOKENS_MIN)?;
        let prices = self.prices.prices(request.model.as_deref().unwrap_or(""), Some(message.dialect), usage.input);
        let (cause, detail) = self.cause(before, request, message.origin.is_detour);
        let is_noise = matches!(cause, MissCause::Idle | MissCause::Unknown) && tokens < possible / UNEXPLAINED_SHARE;
        let has_cache = self.has_cache || prices.is_some_and(|prices| prices.cached.is_some());
        let cost = prices.map(|prices| rounded(extra_cost(&prices, usage, tokens)));
        (has_cache && !is_noise).then_some(CacheMiss { seq: entry.seq, time: entry.time, tokens, cause, detail, cost })
    }

    fn cause(&self, before: &Request, request: &Request, is_detour: bool) -> (MissCause, String) {
        if let Some((old, new)) = before.model.as_ref().zip(request.model.as_ref()).filter(|(old, new)| old != new) {
            return (MissCause::Model, format!("from {old} to {new}"));
        }
        let since = self.changes.iter().rev().take_while(|change| change.seq > before.head);
        let latest = |cause| since.clone().find(|change| change.cause == cause && change.seq <= request.head);
        if let Some(change) = CHANGES.into_iter().find_map(latest) {
            return (change.cause, change.detail.clone());
        }
        let idle_ms = request.used_at.saturating_sub(before.used_at);
        if idle_ms > before.life_ms || latest(MissCause::Idle).is_some() {
            return (MissCause::Idle, format!("{} since the last response", duration(idle_ms)));
        }
        let detail = match latest(MissCause::Unknown) {
            _ if is_detour => "it had settings of its own",
            Some(change) => &change.detail,
            None if !self.has_cache => "nothing has been cached so far",
            None if request.lasting < before.lasting && request.turn > before.turn => {
                "the prompt shrank at a new turn, as when reasoning is dropped"
            }
            None if request.lasting < before.lasting => "the prompt shrank",
            None if request.turn > before.turn && request.usage.cached == 0 => {
                "a new turn read nothing, as when the system prompt or tools change"
            }
            None if request.turn > before.turn => "at the start of a turn",
            None => "in mid-turn, with no change in the log",
        };
        (MissCause::Unknown, detail.into())
    }
}

fn remember<T>(list: &mut VecDeque<T>, item: T) {
    if list.len() == REMEMBERED_MAX {
        list.pop_front();
    }
    list.push_back(item);
}

/// What the request cost beyond one that had read `tokens` more. They lie at the start of what it did not read, which is
/// what it wrote.
fn extra_cost(prices: &Prices, usage: Usage, tokens: u64) -> f64 {
    let (cache_write, cache_write_1h) = (usage.cache_write.min(tokens), usage.cache_write_1h.min(tokens));
    let read = Usage { input: tokens, cached: tokens, ..Usage::default() };
    prices.cost(&Usage { cached: 0, cache_write, cache_write_1h, ..read }) - prices.cost(&read)
}

fn duration(ms: u64) -> String {
    match (ms / 86_400_000, ms / 3_600_000 % 24, ms / 60_000 % 60, ms / 1000 % 60) {
        (0, 0, minutes, seconds) => format!("{minutes} min {seconds} s"),
        (0, hours, minutes, _) => format!("{hours} h {minutes} min"),
        (days, hours, ..) => format!("{days} d {hours} h"),
    }
}
