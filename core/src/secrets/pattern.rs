//! Matches one rule at one place. A rule is a flat list of steps, each of a bounded length.

use std::ops::Range;

use crate::json::Json;

#[derive(Clone)]
pub enum Step {
    Exact(String),
    AnyCase(String),
    Run(Run),
    WordStart,
    WordEnd,
    SecretStart,
    SecretEnd,
}

#[derive(Clone, Copy)]
pub struct Run {
    /// A bit for each ASCII character. The last, that of DEL, stands for all other bytes too.
    members: u128,
    min: usize,
    max: usize,
    /// It ends at the first place where the next step fits, and is not tried again.
    is_lazy: bool,
}

impl Run {
    fn has(&self, byte: u8) -> bool {
        self.members >> byte.min(127) & 1 == 1
    }
}

impl Step {
    /// Reads what scripts/secrets/pattern.mjs has written.
    pub fn from_json(json: &Json) -> Self {
        match json.text().split_at_checked(1) {
            Some(("=", text)) => Self::Exact(text.into()),
            Some(("~", text)) => Self::AnyCase(text.into()),
            Some(("<", _)) => Self::WordStart,
            Some((">", _)) => Self::WordEnd,
            Some(("(", _)) => Self::SecretStart,
            Some(_) => Self::SecretEnd,
            None => {
                let mut fields = json.items();
                let [ranges, min, max, is_lazy] = [(); 4].map(|()| fields.next().unwrap_or_default());
                let ranges: Vec<_> = ranges.text().chars().map(|end| u32::from(end).min(127)).collect();
                let members = ranges.chunks(2).flat_map(|ends| ends[0]..=ends[1]).fold(0, |all, own| all | 1 << own);
                let (min, max) = (min.count() as usize, max.count() as usize);
                Self::Run(Run { members, min, max, is_lazy: is_lazy.is_true() })
            }
        }
    }
}

pub struct Attempt<'a> {
    text: &'a [u8],
    /// All of the match, unless its rule marks a part.
    pub secret: Range<usize>,
    /// More text could have changed the outcome.
    pub has_met_end: bool,
}

impl<'a> Attempt<'a> {
    pub fn new(text: &'a [u8], start: usize) -> Self {
        Self { text, secret: start..usize::MAX, has_met_end: false }
    }

    pub fn matches(&mut self, steps: &[Step], at: usize) -> bool {
        let Some((step, rest)) = steps.split_first() else {
            self.secret.end = self.secret.end.min(at);
            return true;
        };
        match step {
            Step::Exact(word) | Step::AnyCase(word) => {
                let own = self.ahead(at, word.len());
                let is_same = match step {
                    Step::Exact(_) => own == &word.as_bytes()[..own.len()],
                    _ => own.eq_ignore_ascii_case(&word.as_bytes()[..own.len()]),
                };
                self.has_met_end |= is_same && own.len() < word.len();
                is_same && own.len() == word.len() && self.matches(rest, at + word.len())
            }
            Step::Run(run) => self.run(run, rest, at),
            Step::WordStart => starts_word(self.text, at) && self.matches(rest, at),
            Step::WordEnd => !self.text.get(at).is_some_and(u8::is_ascii_alphanumeric) && self.matches(rest, at),
            Step::SecretStart => {
                self.secret.start = at;
                self.matches(rest, at)
            }
            Step::SecretEnd => {
                let is_match = self.matches(rest, at);
                self.secret.end = if is_match { at } else { usize::MAX };
                is_match
            }
        }
    }

    fn ahead(&self, at: usize, bytes_max: usize) -> &'a [u8] {
        &self.text[at..self.text.len().min(at + bytes_max)]
    }

    fn run(&mut self, run: &Run, rest: &[Step], at: usize) -> bool {
        let mut end = at;
        for byte in self.ahead(at, run.max) {
            if run.is_lazy && end - at >= run.min && self.fits(&rest[..rest.len().min(1)], end) {
                return self.matches(rest, end);
            }
            if !run.has(*byte) {
                break;
            }
            end += 1;
        }
        self.has_met_end |= end == self.text.len();
        // Giving back characters cannot help a literal that begins with another.
        let may_give_back = !matches!(rest.first(), Some(Step::Exact(word)) if !run.has(word.as_bytes()[0]));
        let shortest = (at + run.min).max(if may_give_back { 0 } else { end });
        !run.is_lazy && (shortest..=end).rev().any(|end| self.matches(rest, end))
    }

    fn fits(&self, steps: &[Step], at: usize) -> bool {
        Self::new(self.text, at).matches(steps, at)
    }
}

/// A word also begins after an escape: that of a string within the text, of a URL, or of a terminal's colour.
pub fn starts_word(text: &[u8], at: usize) -> bool {
    match &text[..at] {
        [.., b'\\', b'n' | b'r' | b't'] | [.., b'%', b'0'..=b'7', b'0'..=b'9' | b'A'..=b'F'] => true,
        [before @ .., b'm' | b'K'] => {
            let parameters = before.iter().rev().take(16).take_while(|byte| matches!(byte, b'0'..=b'9' | b';'));
            before[..before.len() - parameters.count()].ends_with(b"\x1b[")
        }
        before => !before.last().is_some_and(u8::is_ascii_alphanumeric),
    }
}
