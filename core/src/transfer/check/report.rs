//! Gathers findings, and writes them as data and in words.

use super::providers::Subject;
use crate::json::{Object, ToJson, clip_chars};
use crate::model::dialect::Dialect;
use crate::request::render::Repair;
use crate::transfer::contents::Contents;
use crate::transfer::counts::Counts;
use crate::transfer::findings::{Findings, LISTED_MAX, Spot};

const SPOTS_IN_WORDS_MAX: usize = 6;
/// Sound histories get these repairs too.
const HARMLESS: [&str; 4] = ["ends-with-assistant", "covered", "set-aside", "stale-reasoning"];

/// All the places that need one repair.
struct Repairs {
    first: Repair,
    count: u64,
    spots: Vec<Spot>,
}

struct Provider {
    dialect: Dialect,
    model: String,
    is_own: bool,
    repairs: Vec<Repairs>,
    /// Why no request could be made at all.
    error: Option<String>,
}

#[derive(Default)]
pub struct Report {
    providers: Vec<Provider>,
    is_refused: bool,
    is_partial: bool,
}

impl Report {
    pub fn judge(&mut self, subject: &Subject) {
        self.is_partial |= subject.is_partial;
        for (at, &dialect) in Dialect::ALL.iter().enumerate() {
            let verdict = subject.verdict(dialect);
            if at == self.providers.len() {
                let (model, is_own) = (verdict.model, verdict.is_own);
                self.providers.push(Provider { dialect, model, is_own, repairs: Vec::new(), error: None });
            }
            let provider = &mut self.providers[at];
            let is_fault = |repair: &Repair| !HARMLESS.contains(&repair.kind);
            self.is_refused |= verdict.is_own && !verdict.repairs.as_ref().is_ok_and(|all| !all.iter().any(is_fault));
            match verdict.repairs {
                Ok(repairs) => repairs.into_iter().for_each(|repair| provider.add(repair, subject)),
                Err(error) => provider.error = Some(error.message.clone()),
            }
        }
    }

    pub fn finish(self, subject: &str, contents: &mut Contents, result: Object) -> Object {
        if self.is_partial {
            let message = "The context is too long for any window. Turnlog would compact it; only its end was judged.";
            contents.notes.add(None, message);
        }
        let Contents { counts, damage, notes, .. } = &*contents;
        let result = result.field("ok", &(damage.total == 0 && !self.is_refused)).field("counts", counts);
        let result = result.field("damage", &damage.listed).field("damaged", &damage.total);
        let result = result.field("notes", &notes.listed).field("providers", &self.providers);
        result.field("text", &self.text(subject, contents))
    }

    fn text(&self, subject: &str, Contents { counts, damage, notes, .. }: &Contents) -> String {
        let Counts { user_messages: user, assistant_messages: assistant, tool_calls, compactions, .. } = counts;
        let mut out = format!(
            "{subject}. Messages from the user: {user}, from the assistant: {assistant}.\n\
             Tool calls: {tool_calls}. Compactions: {compactions}.\n\n"
        );
        write_findings(if damage.total == 0 { "Nothing is damaged.\n" } else { "Damaged:\n" }, damage, &mut out);
        if notes.total > 0 {
            write_findings("\nWorth knowing:\n", notes, &mut out);
        }
        for is_own in [true, false] {
            self.providers
                .iter()
                .filter(|provider| provider.is_own == is_own)
                .for_each(|provider| provider.write(&mut out));
        }
        out
    }
}

fn write_findings(heading: &str, findings: &Findings, out: &mut String) {
    *out += heading;
    for finding in &findings.listed {
        let spot = finding.spot.map(Spot::parts).map(|(name, number)| format!("{name} {number}: "));
        *out += &format!("  {}{}\n", spot.unwrap_or_default(), printable(&finding.message));
    }
    let unlisted = findings.total - findings.listed.len() as u64;
    if unlisted > 0 {
        *out += &format!("  and {unlisted} more.\n");
    }
}

/// Text from the input must not steer a terminal.
fn printable(text: &str) -> String {
    let is_steering = |character: char| {
        character.is_control() || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    text.replace(is_steering, "\u{fffd}")
}

impl Provider {
    fn add(&mut self, repair: Repair, subject: &Subject) {
        let spot = match &subject.lines {
            Some(lines) => lines.get(&repair.seq).copied().map(Spot::Line),
            None => (repair.seq > 0).then_some(Spot::Seq(repair.seq)),
        };
        let known = self.repairs.iter().position(|repairs| repairs.first.message == repair.message);
        let at = known.unwrap_or(self.repairs.len());
        if known.is_none() {
            self.repairs.push(Repairs { first: repair, count: 0, spots: Vec::new() });
        }
        let Repairs { count, spots, .. } = &mut self.repairs[at];
        *count += 1;
        spots.extend(spot.filter(|spot| spots.len() < LISTED_MAX && spots.last() != Some(spot)));
    }

    fn write(&self, out: &mut String) {
        let is_sound = self.repairs.iter().all(|repairs| HARMLESS.contains(&repairs.first.kind));
        let verdict = match (&self.error, self.is_own, is_sound) {
            (Some(error), ..) => format!("cannot be given a request. {}", printable(error)),
            (None, true, true) => "would take it as it is.".into(),
            (None, true, false) => "may refuse it as it is. Turnlog repairs each request, and edits no entry:".into(),
            (None, false, true) => "would take it in Turnlog's translation.".into(),
            (None, false, false) => "would take it in Turnlog's translation, with these changes:".into(),
        };
        *out += &format!("\n{} ({}) {verdict}\n", self.dialect.as_str(), printable(&clip_chars(&self.model, 80)));
        for Repairs { first, count, spots } in &self.repairs {
            let numbers: Vec<_> =
                spots.iter().take(SPOTS_IN_WORDS_MAX).map(|spot| spot.parts().1.to_string()).collect::<Vec<_>>();
            let more = if spots.len() > numbers.len() { format!(", … ({count} in all)") } else { String::new() };
            let place = spots.first().map(|spot| format!("{} {}{more}: ", spot.parts().0, numbers.join(", ")));
            let rule = if first.rule.is_empty() { String::new() } else { format!(" (rule {})", first.rule) };
            *out += &format!("  {}{}{rule}\n", place.unwrap_or_default(), first.message);
        }
    }
}

impl ToJson for Provider {
    fn write_json(&self, out: &mut String) {
        let repairs = self.repairs.iter().map(|Repairs { first, count, spots }| {
            let repair =
                Object::new().field("kind", first.kind).field("rule", first.rule).field("message", first.message);
            repair.field("count", count).field("at", &spots.iter().map(|spot| spot.json()).collect::<Vec<_>>())
        });
        let provider =
            Object::new().field("dialect", &self.dialect).field("model", &self.model).field("own", &self.is_own);
        provider.field("repairs", &repairs.collect::<Vec<_>>()).optional("error", &self.error).write_json(out);
    }
}
