//! What the rows that a database found say of each entry of one log.

use super::numbers::Numbers;
use super::{COUNT_MAX, SEQUELS_BASE, Shape, UNLISTED};
use crate::search::finder::{Meaning, TermSet, byte_at};
use crate::search::phrase::contains;
use crate::search::query::Query;
use crate::search::score::Evidence;

struct Posting {
    /// `None` if the entry's words are not all listed.
    meaning: Option<Meaning>,
    count: u8,
    /// The terms that it may be followed as in a phrase of the query.
    continued: TermSet,
    /// The place after the entry's posting before this one, or 0.
    earlier: u32,
}

pub struct Postings {
    /// For each `seq`, the place after its latest posting, or 0.
    latest: Vec<u32>,
    list: Vec<Posting>,
}

impl Postings {
    /// Whatever `rows` say of entries past `head` is passed over.
    pub fn new(query: &mut Query, rows: &[String], head: u64) -> Self {
        let mut postings = Self { latest: vec![0; head as usize + 1], list: Vec::new() };
        for row in rows {
            let (row, mut at) = (row.as_bytes(), 0);
            let mut field = || {
                let start = at.min(row.len());
                while byte_at(row, at) != b' ' {
                    at += 1;
                }
                at += 1;
                &row[start..(at - 1).min(row.len())]
            };
            while let (word @ [_, ..], numbers) = (field(), field()) {
                let meaning = (word != UNLISTED).then(|| query.finder.meaning(word));
                if meaning.is_none_or(Meaning::is_some) {
                    postings.add(query, meaning, Numbers(numbers));
                }
            }
        }
        postings
    }

    /// False only if [`evidence`](Self::evidence) would have an answer for every entry.
    pub fn may_leave_unlisted(rows: &[String]) -> bool {
        rows.iter().any(|row| contains(row.as_bytes(), UNLISTED))
    }

    fn add(&mut self, query: &Query, meaning: Option<Meaning>, mut numbers: Numbers) {
        let (mut seq, same) = (0_u64, meaning.unwrap_or_default().same);
        while let (Some(number), Some(mut sequels)) = (numbers.next(), numbers.next()) {
            seq += number / COUNT_MAX + 1;
            if seq >= self.latest.len() as u64 {
                return;
            }
            let mut continued = if sequels == 0 { same } else { 0 };
            while sequels > 0 {
                continued |= same & query.continued_by(((sequels - 1) % SEQUELS_BASE) as u8);
                sequels /= SEQUELS_BASE;
            }
            let latest = &mut self.latest[seq as usize];
            self.list.push(Posting { meaning, count: (number % COUNT_MAX) as u8 + 1, continued, earlier: *latest });
            *latest = self.list.len() as u32;
        }
    }

    /// Whether any entry holds anything of the query.
    pub fn is_empty(&self) -> bool {
        self.list.is_empty()
    }

    /// The terms that the entry holds. `None` if only its text can tell.
    pub fn evidence(&self, seq: u64, shape: Shape) -> Option<Evidence> {
        let mut evidence = Evidence::new(shape.bytes, shape.voice);
        let mut next = self.latest.get(seq as usize).copied().unwrap_or(0);
        while next > 0 {
            let posting = &self.list[next as usize - 1];
            evidence.add_word(posting.meaning?, posting.count);
            evidence.continued |= posting.continued;
            next = posting.earlier;
        }
        Some(evidence)
    }
}
