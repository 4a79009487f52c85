//! What is wrong or unusual in an input, and where.

use crate::json::{Object, ToJson};

/// Findings and kinds of line beyond this many are only counted.
pub const LISTED_MAX: usize = 200;

#[derive(Clone, Copy, PartialEq)]
pub enum Spot {
    Line(u64),
    Seq(u64),
}

pub struct Finding {
    pub spot: Option<Spot>,
    pub message: String,
}

#[derive(Default)]
pub struct Findings {
    /// Those with a line come last, in the order of the file.
    pub listed: Vec<Finding>,
    pub total: u64,
}

impl Spot {
    pub fn parts(self) -> (&'static str, u64) {
        match self {
            Self::Line(line) => ("line", line),
            Self::Seq(seq) => ("seq", seq),
        }
    }

    pub fn json(self) -> Object {
        let (name, number) = self.parts();
        Object::new().field(name, &number)
    }
}

impl Finding {
    pub fn line(&self) -> u64 {
        if let Some(Spot::Line(line)) = self.spot { line } else { 0 }
    }
}

impl Findings {
    pub fn add(&mut self, spot: Option<Spot>, message: &str) {
        self.total += 1;
        if self.listed.len() < LISTED_MAX {
            // Readers hold lines back, so findings do not come in order.
            let finding = Finding { spot, message: message.into() };
            self.listed.insert(self.listed.partition_point(|earlier| earlier.line() <= finding.line()), finding);
        }
    }

    pub fn at_line(&mut self, line: u64, message: &str) {
        self.add(Some(Spot::Line(line)), message);
    }
}

impl ToJson for Finding {
    fn write_json(&self, out: &mut String) {
        self.spot.map(Spot::json).unwrap_or_default().field("message", &self.message).write_json(out);
    }
}
