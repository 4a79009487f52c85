//! Keeps the most promising entries of any number, in bounded memory.

use super::finder::members;
use super::query::Query;
use super::score::{Evidence, Rank, Rarity, Voice};

/// What an entry's words count for its neighbours, from the fourth before it to the fourth after it. An answer follows
/// its question, so more goes forwards.
const SHARES: [f32; 2 * REACH + 1] = [0.04, 0.06, 0.15, 0.25, 0.0, 0.35, 0.15, 0.06, 0.04];
const REACH: usize = 4;
/// A power of two that holds an entry and those within its reach.
const RING: usize = 16;
const UPDATE_EVERY: usize = 64;

/// An entry with what is known of it and around it. `T` is the caller's way to find it again.
pub struct Candidate<T> {
    pub item: T,
    /// Entries that follow one another have places that do.
    pub place: usize,
    pub evidence: Evidence,
    /// Each term's frequency among the neighbours.
    pub context: Vec<f32>,
}

/// An entry whose later neighbours have not all come.
struct Waiting<T> {
    entry: Option<(T, Evidence)>,
    is_beside_speech: bool,
}

pub struct Shortlist<T> {
    size: usize,
    tier_min: u8,
    takes_neighbours: bool,
    rarity: Rarity,
    ring: [Waiting<T>; RING],
    /// For each term, what each entry of the ring has been lent of it.
    lent: Box<[[f32; RING]]>,
    /// That of the entry that is being judged.
    context: Box<[f32]>,
    /// The place of the next entry.
    place: usize,
    /// In the order of their places. There are up to twice `size`, so that they are seldom sorted.
    kept: Vec<Candidate<T>>,
    /// The best that had to go, by the weights of that time.
    floor: Option<Candidate<T>>,
    floor_rank: Rank,
}

impl<T> Shortlist<T> {
    /// With `takes_neighbours`, what was said just before or after a match is a candidate though it holds no term.
    pub fn new(query: &Query, size: usize, takes_neighbours: bool) -> Self {
        let emphasis = query.emphasis();
        Self {
            size,
            tier_min: query.tier_min(),
            takes_neighbours: takes_neighbours && query.is_several_words(),
            ring: [const { Waiting { entry: None, is_beside_speech: false } }; RING],
            lent: vec![[0.0; RING]; emphasis.len()].into(),
            context: vec![0.0; emphasis.len()].into(),
            rarity: Rarity::new(emphasis),
            place: RING,
            kept: Vec::new(),
            floor: None,
            floor_rank: Rank::default(),
        }
    }

    /// Takes the next entry. One with no `item` cannot be a hit, but counts as a neighbour and for the weights.
    pub fn push(&mut self, evidence: Evidence, item: Option<T>) {
        self.rarity.count(&evidence);
        let first = self.place - REACH;
        for term in members(evidence.terms) {
            let (frequency, mut offset) = (evidence.frequency(term) * evidence.voice.weight(), 0);
            let lent = &mut self.lent[term];
            while offset < SHARES.len() {
                lent[(first + offset) % RING] += SHARES[offset] * frequency;
                offset += 1;
            }
        }
        if self.takes_neighbours && evidence.terms != 0 && evidence.voice == Voice::Speech {
            self.ring[(self.place - 1) % RING].is_beside_speech = true;
            self.ring[(self.place + 1) % RING].is_beside_speech = true;
        }
        self.ring[self.place % RING].entry = item.map(|item| (item, evidence));
        self.advance();
    }

    /// No entry that comes after this is a neighbour of one before it.
    pub fn end_conversation(&mut self) {
        (0..2 * REACH).for_each(|_| self.advance());
    }

    /// Does what pushing a whole conversation of `entries` would, if none of them holds anything of the query.
    pub fn pass(&mut self, entries: usize) {
        for _ in 0..entries {
            self.rarity.count_other();
            if (self.place - REACH).is_multiple_of(UPDATE_EVERY) {
                self.reweigh();
            }
            self.place += 1;
        }
    }

    /// Gives the candidates in the order of their places, the final weights, and whether any entry had to go.
    pub fn finish(mut self) -> (Vec<Candidate<T>>, Rarity, bool) {
        (0..REACH).for_each(|_| self.advance());
        self.thin();
        (self.kept, self.rarity, self.floor.is_some())
    }

    /// Judges the entry whose last neighbour has just come.
    fn advance(&mut self) {
        let place = self.place - REACH;
        self.place += 1;
        if place.is_multiple_of(UPDATE_EVERY) {
            self.reweigh();
        }
        let (context, mut term) = (&mut *self.context, 0);
        while term < context.len() {
            (context[term], self.lent[term][place % RING]) = (self.lent[term][place % RING], 0.0);
            term += 1;
        }
        let Waiting { entry, is_beside_speech } = &mut self.ring[place % RING];
        if let Some((_, evidence)) = entry
            && evidence.tier >= self.tier_min
            && (evidence.matches() || (*is_beside_speech && evidence.voice == Voice::Speech))
            && Rank::new(evidence.tier, self.rarity.score(evidence, context)) >= self.floor_rank
            && let Some((item, evidence)) = entry.take()
        {
            self.kept.push(Candidate { item, place, evidence, context: context.to_vec() });
        }
        (*entry, *is_beside_speech) = (None, false);
        if self.kept.len() >= 2 * self.size {
            self.thin();
        }
    }

    fn rank(&self, Candidate { evidence, context, .. }: &Candidate<T>) -> Rank {
        Rank::new(evidence.tier, self.rarity.score(evidence, context))
    }

    /// The weights are those of the entries so far, so the floor moves with them.
    fn reweigh(&mut self) {
        self.rarity.update();
        self.floor_rank = self.floor.as_ref().map(|floor| self.rank(floor)).unwrap_or_default();
    }

    /// Keeps the best `size`, and of equals the later.
    fn thin(&mut self) {
        self.reweigh();
        let Some(surplus) = self.kept.len().checked_sub(self.size).filter(|surplus| *surplus > 0) else { return };
        let ranks: Vec<(u64, u64)> = self.kept.iter().map(|own| (self.rank(own).0, own.place as u64)).collect();
        let mut order = ranks.clone();
        order.sort_unstable();
        let last_to_go = order[surplus - 1];
        for (candidate, rank) in std::mem::take(&mut self.kept).into_iter().zip(ranks) {
            if rank > last_to_go {
                self.kept.push(candidate);
            } else if rank == last_to_go {
                (self.floor, self.floor_rank) = (Some(candidate), Rank(rank.0));
            }
        }
    }
}
