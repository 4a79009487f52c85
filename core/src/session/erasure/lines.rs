//! Finds a text of several lines where each line has been given a prefix: its number, a file's name, or a `>`.

use std::ops::Range;

use rustc_hash::FxHashMap;

/// A line is looked up by so many of its last bytes.
const ENDING_BYTES: usize = 4;
/// Fewer than all of the lines count if they have so many bytes, as when a tool shows only a part of a file.
const PART_BYTES_MIN: usize = 80;
/// Lines that end alike are tried up to this number, which bounds the work for each line that is searched.
const ALIKE_MAX: usize = 16;

pub struct Lines {
    lines: Vec<String>,
    by_ending: FxHashMap<u64, Vec<usize>>,
}

fn ending(line: &str) -> Option<u64> {
    line.as_bytes().last_chunk::<ENDING_BYTES>().map(|bytes| u32::from_le_bytes(*bytes).into())
}

impl Lines {
    pub fn of(text: &str) -> Self {
        let lines: Vec<_> = text.lines().map(|line| line.trim().to_owned()).collect();
        let mut by_ending = FxHashMap::<_, Vec<_>>::default();
        for (at, key) in lines.iter().enumerate().filter_map(|(at, line)| Some((at, ending(line)?))) {
            by_ending.entry(key).or_default().push(at);
        }
        Self { lines, by_ending }
    }

    /// The place of each line in each run of two or more, without its prefix.
    pub fn places(&self, text: &str) -> Vec<Range<usize>> {
        let (mut places, mut run, mut next, mut start) = (Vec::new(), Vec::new(), 0, 0);
        for line in text.split_inclusive('\n').filter(|_| self.lines.len() > 1) {
            let place_of = |at: usize| {
                let (own, line) = (self.lines.get(at)?, line.trim_end());
                // Anything may follow the text's last line.
                let end = if at + 1 == self.lines.len() { line.rfind(own)? + own.len() } else { line.len() };
                line[..end].ends_with(own).then(|| (at, start + end - own.len()..start + end))
            };
            let mut found = place_of(next).filter(|_| !run.is_empty());
            if found.is_none() {
                self.finish(&mut run, &mut places);
                let alike = ending(line.trim_end()).and_then(|key| self.by_ending.get(&key));
                found = alike.into_iter().flatten().take(ALIKE_MAX).find_map(|at| place_of(*at));
            }
            if let Some((at, place)) = found {
                next = at + 1;
                run.push(place);
            }
            start += line.len();
        }
        self.finish(&mut run, &mut places);
        places
    }

    fn finish(&self, run: &mut Vec<Range<usize>>, places: &mut Vec<Range<usize>>) {
        let is_enough = run.len() == self.lines.len() || run.iter().map(Range::len).sum::<usize>() >= PART_BYTES_MIN;
        if is_enough && run.len() > 1 {
            places.extend(run.iter().filter(|place| !place.is_empty()).cloned());
        }
        run.clear();
    }
}
