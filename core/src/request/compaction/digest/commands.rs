//! Shortens commands to the parts that tell them apart.

use crate::json::floor_boundary;
use crate::model::compaction::Topic;
use crate::request::compaction::action::split_folder;
use crate::request::compaction::facts::Facts;
use crate::request::compaction::text;

const WHOLE_BYTES_MAX: usize = 160;
const HEAD_BYTES: usize = 50;
const WINDOW_BYTES: usize = 60;
/// How far a window reaches back for the start of the word in which two commands part.
const CONTEXT_BYTES: usize = 24;

#[derive(Default)]
pub struct Commands<'a> {
    all: Vec<&'a str>,
    /// The folder that every `cd` goes to, which so tells nothing.
    only_folder: Option<&'a str>,
}

impl<'a> Commands<'a> {
    pub fn new(facts: &'a Facts) -> Self {
        let lines = [Topic::Commands, Topic::Failures].into_iter().flat_map(|topic| &facts.section(topic).lines);
        let (folders, all): (Vec<_>, _) = lines.map(|line| split_folder(&line.text)).unzip();
        let mut folders = folders.into_iter().flatten();
        let only_folder = folders.next().filter(|first| folders.all(|folder| folder == *first));
        Self { all, only_folder }
    }

    pub fn shown(&self, label: &str) -> String {
        match split_folder(label) {
            (Some(folder), command) if Some(folder) != self.only_folder => {
                format!("cd {} && {}", last_folders(folder), self.shortened(command))
            }
            (_, command) => self.shortened(command),
        }
    }

    /// The start of `command`, and what it has at the first and the last place where another one parts from it.
    fn shortened(&self, command: &str) -> String {
        let shared = |other: &&str| command.bytes().zip(other.bytes()).take_while(|(own, other)| own == other).count();
        let partings = self.all.iter().filter(|other| **other != command).map(shared).filter(|at| *at > HEAD_BYTES);
        let (Some(first), Some(last), true) = (partings.clone().min(), partings.max(), command.len() > WHOLE_BYTES_MAX)
        else {
            return text::shorten(command, WHOLE_BYTES_MAX);
        };
        let mut shown = floor_boundary(command, HEAD_BYTES).to_owned();
        let mut end = shown.len();
        for parting in [first, last] {
            let reach = command.ceil_char_boundary(parting.saturating_sub(CONTEXT_BYTES).max(end));
            let before = command.get(reach..command.floor_char_boundary(parting)).unwrap_or_default();
            let start = if reach == end { end } else { reach + before.find([' ', '/']).map_or(0, |at| at + 1) };
            shown.push_str(if start > end { " … " } else { "" });
            end = command.floor_char_boundary(parting + WINDOW_BYTES - CONTEXT_BYTES).max(start);
            shown.push_str(&command[start..end]);
        }
        shown + if end < command.len() { " …" } else { "" }
    }
}

/// Folders of one project differ at their ends.
fn last_folders(path: &str) -> String {
    match path.trim_end_matches('/').rmatch_indices('/').nth(1) {
        Some((at, _)) if at > CONTEXT_BYTES / 2 => format!("…{}", &path[at..]),
        _ => path.to_owned(),
    }
}
