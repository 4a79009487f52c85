//! Rows of text in aligned columns.

use anyhow::Result;

use super::terminal::{self, one_line};

/// A heading that starts with `>` is of a column of numbers, which are aligned to the right.
pub fn print(headings: &[&str], rows: Vec<Vec<String>>) -> Result<()> {
    let first = headings.iter().map(|heading| heading.trim_start_matches('>').to_owned()).collect();
    let cleaned = rows.iter().map(|row| row.iter().map(|cell| one_line(cell)).collect());
    let rows: Vec<Vec<String>> = std::iter::once(first).chain(cleaned).collect();
    let width = |column: usize| rows.iter().filter_map(|row| row.get(column)).map(|cell| cell.chars().count()).max();
    let widths: Vec<_> = (0..headings.len()).map(|column| width(column).unwrap_or(0)).collect();
    rows.iter().try_for_each(|row| {
        let cells = row.iter().zip(headings).zip(&widths).map(|((cell, heading), width)| {
            if heading.starts_with('>') { format!("{cell:>width$}") } else { format!("{cell:width$}") }
        });
        terminal::print(cells.collect::<Vec<_>>().join("  ").trim_end())
    })
}
