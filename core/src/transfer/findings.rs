//! What is wrong or unusual in an input, and where.

use crate::model::damage::Damage;

/// Findings and kinds of line beyond this many are only counted.
pub const LISTED_MAX: usize = 200;

#[derive(Default)]
pub struct Findings {
    /// Those with a line come last, in the order of the file.
    pub listed: Vec<Damage>,
    pub total: u64,
}

impl Findings {
    pub fn add(&mut self, finding: Damage) {
        self.total += 1;
        if self.listed.len() < LISTED_MAX {
            // Readers hold lines back, so findings do not come in order.
            self.listed.insert(self.listed.partition_point(|earlier| earlier.line <= finding.line), finding);
        }
    }

    pub fn at_line(&mut self, line: u64, message: &str) {
        self.add(Damage { line: Some(line), ..Damage::new(message) });
    }

    pub fn at_seq(&mut self, seq: u64, message: &str) {
        self.add(Damage { seq: Some(seq), ..Damage::new(message) });
    }
}
