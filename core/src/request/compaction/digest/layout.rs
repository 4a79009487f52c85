//! The sections of a digest as text.

use super::commands::Commands;
use crate::model::compaction::{OmittedLines, PayloadLine, Topic};
use crate::request::compaction::facts::{Facts, Section};
use crate::request::size::text_tokens;

/// A heading with its note of what is left out.
pub const HEADING_TOKENS: u64 = 16;

/// Writes the lines of one topic, each as short as the others allow.
pub struct Style<'a> {
    topic: Topic,
    /// What the paths of files start with, if that is named once in the heading.
    pub folder: &'a str,
    commands: Commands<'a>,
}

impl<'a> Style<'a> {
    pub fn new(facts: &'a Facts, topic: Topic) -> Self {
        let has_commands = matches!(topic, Topic::Commands | Topic::Failures);
        let commands = if has_commands { Commands::new(facts) } else { Commands::default() };
        Self { topic, folder: common_folder(topic, facts.section(topic)), commands }
    }

    pub fn line(&self, PayloadLine { seq, text, outcome }: &PayloadLine) -> String {
        match (self.topic, outcome) {
            (Topic::User, role) => format!("- #{seq} {}: {text}\n", role.as_deref().unwrap_or("user")),
            (Topic::Assistant, _) => format!("- #{seq} assistant: {text}\n"),
            (Topic::Todos, _) => format!("- [ ] {text}\n"),
            (_, Some(outcome)) => format!("- #{seq} `{}` → {outcome}\n", self.commands.shown(text).replace('`', "'")),
            (_, None) => match text.strip_prefix(self.folder).filter(|_| !self.folder.is_empty()) {
                Some(rest) => format!("- #{seq} …/{rest}\n"),
                None => format!("- #{seq} `{}`\n", text.replace('`', "'")),
            },
        }
    }
}

/// The folder, with its slash, that saves the most by being named once; none where whole paths are cheap enough.
fn common_folder(topic: Topic, section: &Section) -> &str {
    const SAVING_BYTES_MIN: usize = 120;
    let recent = section.lines.iter().rev().take(if matches!(topic, Topic::Changed | Topic::Read) { 8 } else { 0 });
    let mut best = (0, "");
    for PayloadLine { text: path, .. } in recent {
        for folder in path.match_indices('/').map(|(at, _)| &path[..=at]).filter(|folder| folder.len() >= 24) {
            let others = section.lines.iter().filter(|line| line.text.starts_with(folder)).count() - 1;
            best = best.max((folder.len() * others, folder));
        }
    }
    if best.0 >= SAVING_BYTES_MIN { best.1 } else { "" }
}

/// A section with no line is shown as a heading that counts what it left out, for as long as `spare` tokens last.
pub fn sections_text(facts: &Facts, mut spare: u64) -> String {
    const LAYOUT: &[(&str, &[Topic])] = &[
        ("Conversation", &[Topic::User, Topic::Assistant]),
        ("Files changed", &[Topic::Changed]),
        ("Files read", &[Topic::Read]),
        ("Commands and calls", &[Topic::Commands]),
        ("Failed, and not seen to succeed since", &[Topic::Failures]),
        ("Open to-dos", &[Topic::Todos]),
    ];
    let mut out = String::new();
    for (heading, topics) in LAYOUT {
        let mut lines: Vec<(u64, String)> = Vec::new();
        let mut notes = Vec::new();
        for &topic in *topics {
            let section = facts.section(topic);
            let style = Style::new(facts, topic);
            for line in section.lines.iter().filter(|line| topic != Topic::User || !facts.is_kept_verbatim(line.seq)) {
                lines.insert(lines.partition_point(|(seq, _)| *seq <= line.seq), (line.seq, style.line(line)));
            }
            if !style.folder.is_empty() {
                notes.push(format!("…/ is {}", style.folder));
            }
            if let Some(OmittedLines { count, from, to }) = section.omitted.filter(|_| topic != Topic::Assistant) {
                notes.push(format!("{count} more in #{from}-{to}"));
            }
        }
        let noted = if notes.is_empty() { String::new() } else { format!(" ({})", notes.join("; ")) };
        let heading = format!("## {heading}{noted}\n");
        if lines.is_empty() {
            let Some(left) = spare.checked_sub(text_tokens(&heading)).filter(|_| !notes.is_empty()) else { continue };
            spare = left;
        }
        out += &heading;
        lines.iter().for_each(|(_, line)| out += line);
    }
    out
}
