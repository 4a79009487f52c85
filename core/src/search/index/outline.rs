//! What ranking needs to know of a log besides its words: which entries stand, how long each is, and who said it.

use super::numbers::{self, Numbers};
use crate::search::score::Voice;

/// Of the outline, the rows and the keys, and of the rules that cut a text into words.
const VERSION: u64 = 1;
const VOICES: [Voice; 3] = [Voice::Speech, Voice::Material, Voice::Data];

/// What counts of an entry whatever the query.
#[derive(Clone, Copy)]
pub struct Shape {
    pub bytes: usize,
    pub voice: Voice,
}

#[derive(Default)]
pub struct Outline {
    /// In how many stretches the log was indexed.
    pub parts: u64,
    /// The runs of `seq`s that a search may give, both ends included.
    pub standing: Vec<(u64, u64)>,
    /// A number for each record. It is 0 for one that holds no text.
    shapes: String,
    records: u64,
}

impl Outline {
    /// `None` unless this release wrote `text`, for that many records.
    pub fn parse(text: &str, records: u64) -> Option<Self> {
        let mut numbers = Numbers(text.as_bytes());
        numbers.next().filter(|version| *version == VERSION)?;
        let (parts, mut standing) = (numbers.next()?, Vec::new());
        for _ in 0..numbers.next()? {
            standing.push((numbers.next()?, numbers.next()?));
        }
        let shapes = text.get(text.len() - numbers.0.len()..)?;
        (numbers.count() as u64 == records).then(|| Self { parts, standing, shapes: shapes.into(), records })
    }

    pub fn text(&self) -> String {
        let mut text = String::new();
        let runs = self.standing.iter().flat_map(|(from, to)| [*from, *to]);
        for number in [VERSION, self.parts, self.standing.len() as u64].into_iter().chain(runs) {
            numbers::write(number, &mut text);
        }
        text + &self.shapes
    }

    /// How many records it tells of.
    pub fn records(&self) -> u64 {
        self.records
    }

    /// Makes `seq` the last record. Any that were left out before it hold no text.
    pub fn extend_to(&mut self, seq: u64, shape: Option<Shape>) {
        while self.records < seq {
            self.records += 1;
            let own = shape.filter(|_| self.records == seq);
            let number = own.map_or(0, |own| own.bytes as u64 * VOICES.len() as u64 + own.voice as u64 + 1);
            numbers::write(number, &mut self.shapes);
        }
    }

    /// The standing entries that hold text, in order.
    pub fn entries(&self) -> impl Iterator<Item = (u64, Shape)> {
        let (mut numbers, mut runs, mut seq) = (Numbers(self.shapes.as_bytes()), &self.standing[..], 0);
        std::iter::from_fn(move || {
            loop {
                let number = numbers.next()? as usize;
                seq += 1;
                while runs.first()?.1 < seq {
                    runs = &runs[1..];
                }
                if number > 0 && runs[0].0 <= seq {
                    let (bytes, voice) = ((number - 1) / VOICES.len(), VOICES[(number - 1) % VOICES.len()]);
                    return Some((seq, Shape { bytes, voice }));
                }
            }
        })
    }
}
