//! The outcome of a check, in words for a terminal.

use super::providers::{NeededRepair, ProviderCheck, is_harmless};
use crate::json::clip_chars;
use crate::transfer::contents::Contents;
use crate::transfer::counts::ImportCounts;
use crate::transfer::findings::Findings;

const LOCATIONS_MAX: usize = 6;
const MODEL_CHARS_MAX: usize = 80;

pub fn describe(subject: &str, contents: &Contents, providers: &[ProviderCheck]) -> String {
    let Contents { counts, damage, notes, .. } = contents;
    let ImportCounts { user_messages, assistant_messages, tool_calls, compactions, .. } = counts;
    let mut out = format!(
        "{subject}. Messages from the user: {user_messages}, from the assistant: {assistant_messages}.\n\
         Tool calls: {tool_calls}. Compactions: {compactions}.\n\n"
    );
    write_findings(if damage.total == 0 { "Nothing is damaged.\n" } else { "Damaged:\n" }, damage, &mut out);
    if notes.total > 0 {
        write_findings("\nWorth knowing:\n", notes, &mut out);
    }
    let (own, others): (Vec<_>, Vec<_>) = providers.iter().partition(|provider| provider.own);
    for provider in own.into_iter().chain(others) {
        write_provider(provider, &mut out);
    }
    out
}

fn write_findings(heading: &str, findings: &Findings, out: &mut String) {
    *out += heading;
    for finding in &findings.listed {
        let place = match (finding.line, finding.seq) {
            (Some(line), _) => format!("line {line}: "),
            (None, Some(seq)) => format!("seq {seq}: "),
            (None, None) => String::new(),
        };
        *out += &format!("  {place}{}\n", printable(&finding.message));
    }
    let unlisted = findings.total - findings.listed.len() as u64;
    if unlisted > 0 {
        *out += &format!("  and {unlisted} more.\n");
    }
}

fn write_provider(provider: &ProviderCheck, out: &mut String) {
    let is_sound = provider.repairs.iter().all(|repair| is_harmless(&repair.kind));
    let verdict = match (&provider.error, provider.own, is_sound) {
        (Some(error), ..) => &format!("cannot be given a request. {}", printable(error)),
        (None, true, true) => "would take it as it is.",
        (None, true, false) => "may refuse it as it is. Turnlog repairs each request, and edits no entry:",
        (None, false, true) => "would take it in Turnlog's translation.",
        (None, false, false) => "would take it in Turnlog's translation, with these changes:",
    };
    let model = printable(&clip_chars(&provider.model, MODEL_CHARS_MAX));
    *out += &format!("\n{} ({model}) {verdict}\n", provider.dialect);
    for repair in &provider.repairs {
        let rule = if repair.rule.is_empty() { String::new() } else { format!(" (rule {})", repair.rule) };
        *out += &format!("  {}{}{rule}\n", locations(repair), repair.message);
    }
}

/// Such as `line 2, 7: `, or nothing for a repair of the system prompt or the tools.
fn locations(NeededRepair { at, count, .. }: &NeededRepair) -> String {
    let Some(first) = at.first() else { return String::new() };
    let unit = if first.line.is_some() { "line" } else { "seq" };
    let numbers = at.iter().take(LOCATIONS_MAX).filter_map(|location| location.line.or(location.seq));
    let numbers: Vec<String> = numbers.map(|number| number.to_string()).collect();
    let more = if at.len() > numbers.len() { format!(", … ({count} in all)") } else { String::new() };
    format!("{unit} {}{more}: ", numbers.join(", "))
}

/// Text from the input must not steer a terminal.
fn printable(text: &str) -> String {
    let is_steering = |character: char| {
        character.is_control() || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    text.replace(is_steering, "\u{fffd}")
}
