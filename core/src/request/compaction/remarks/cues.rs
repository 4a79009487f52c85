//! Words that tell what a passage is for. They only add to what its shape tells, which holds in any language.

use std::borrow::Cow;
use std::sync::LazyLock;

use super::script::is_unspaced;

const BUCKETS: usize = 2048;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Kind {
    Rule,
    /// Makes a rule of an order, and not of a report.
    Habit,
    Report,
    Wish,
    Request,
    Filler,
    /// A phrase that holds a cue and does not mean it.
    Plain,
}

struct Cue {
    /// Ends with a space, unless it may be the start of a longer word.
    text: String,
    kind: Kind,
    starts_clause: bool,
}

/// The cues by their first bytes.
static LEXICON: LazyLock<Vec<Vec<Cue>>> = LazyLock::new(|| {
    let mut buckets: Vec<Vec<Cue>> = (0..BUCKETS).map(|_| Vec::new()).collect();
    for (kind, entry) in entries() {
        let word = entry.trim_start_matches('^');
        let is_open = word.ends_with(|last| last == '*' || is_unspaced(last));
        let text = [word.trim_end_matches('*'), if is_open { "" } else { " " }].concat();
        buckets[bucket(&text)].push(Cue { text, kind, starts_clause: word != entry });
    }
    buckets
});

fn entries() -> impl Iterator<Item = (Kind, &'static str)> {
    include_str!("cues.txt").lines().filter(|line| !line.starts_with('#')).flat_map(|line| {
        let (kind, list) = line.split_once(": ").unwrap_or_default();
        let kind = match kind {
            "rule" => Kind::Rule,
            "habit" => Kind::Habit,
            "report" => Kind::Report,
            "wish" => Kind::Wish,
            "request" => Kind::Request,
            "filler" => Kind::Filler,
            _ => Kind::Plain,
        };
        list.split(", ").filter(|entry| !entry.is_empty()).map(move |entry| (kind, entry))
    })
}

fn bucket(text: &str) -> usize {
    let start = text.bytes().take(3).take_while(|byte| *byte != b' ');
    start.fold(0, |sum, byte| sum * 61 + usize::from(byte)) % BUCKETS
}

/// What the cues of one passage say.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Cues {
    pub is_rule: bool,
    pub is_wish: bool,
    /// It asks for something to be done, even if it has the form of a question.
    pub is_request: bool,
    /// It has a word besides greetings, thanks and assent.
    pub has_substance: bool,
}

impl Cues {
    pub fn of(text: &str) -> Self {
        let mut cues = Self::default();
        let own = unquoted(text);
        words(&own).split('\n').for_each(|clause| cues.read(clause));
        cues.has_substance |= own.len() < text.len();
        cues
    }

    fn read(&mut self, mut clause: &str) {
        let (mut is_start, mut is_report) = (true, false);
        while let Some(first) = clause.chars().next() {
            let known = LEXICON[bucket(clause)].iter();
            let matching = known.filter(|cue| (is_start || !cue.starts_clause) && clause.starts_with(&cue.text));
            let cue = matching.max_by_key(|cue| (cue.text.len(), cue.starts_clause));
            let kind = cue.map_or(Kind::Plain, |cue| cue.kind);
            is_report |= kind == Kind::Report;
            self.is_rule |= kind == Kind::Rule || (kind == Kind::Habit && !is_report);
            self.is_wish |= matches!(kind, Kind::Wish | Kind::Habit);
            self.is_request |= kind == Kind::Request;
            // "Please don't" starts with its prohibition as much as "Don't" does.
            is_start &= matches!(kind, Kind::Filler | Kind::Request);
            self.has_substance |= !is_start;

            let (read, rest) = clause.split_at(cue.map_or(first.len_utf8(), |cue| cue.text.len()));
            let ends_word = read.ends_with(|last| last == ' ' || is_unspaced(last));
            let next = if ends_word { Some(0) } else { rest.find(|next| next == ' ' || is_unspaced(next)) };
            clause = rest[next.unwrap_or(rest.len())..].trim_start_matches(' ');
        }
    }
}

/// `text` without what is in quotation marks, which is somebody else's. A quotation may have begun before it.
fn unquoted(text: &str) -> Cow<'_, str> {
    const MARKS: [char; 7] = ['"', '“', '”', '«', '»', '「', '」'];
    let Some(first) = text.find(MARKS) else { return text.into() };
    let ends_quotation = text[..first].ends_with(['.', ',', '!', '?', '。']) && !text[first..].starts_with(['“', '「']);
    text.split(MARKS).skip(ends_quotation.into()).step_by(2).collect::<Vec<_>>().join(" ").into()
}

/// `text` in lower case and without apostrophes, with a space after each word and a line break after each clause.
fn words(text: &str) -> String {
    let mut out = String::with_capacity(text.len() + 1);
    let end_word = |out: &mut String| {
        if out.ends_with(|last| last != ' ' && last != '\n') {
            out.push(' ');
        }
    };
    let mut characters = text.chars().peekable();
    while let Some(character) = characters.next() {
        match character {
            'a'..='z' | 'A'..='Z' | '0'..='9' => out.push(character.to_ascii_lowercase()),
            '\'' | '’' | '\u{64b}'..='\u{652}' => {}
            // The "no" of `no_std` and the "only" of `test.only` are parts of names.
            '-' | '_' | '/' | '.' | '='
                if out.ends_with(|last: char| !last.is_ascii_whitespace())
                    && characters.peek().is_some_and(char::is_ascii_alphanumeric) =>
            {
                out.push(character);
            }
            ',' | ';' | ':' | '.' | '!' | '?' | '(' | '-' | '\n' | '—' | '–' | '…' | '、' | '。' | '，' | '：'
            | '；' | '！' | '？' | '،' | '؟' | '।' => {
                end_word(&mut out);
                out.push('\n');
            }
            '\0'..='¿' | '\u{2000}'..='\u{2bff}' | '\u{3000}'..='\u{303f}' | '\u{fe0f}' | '\u{1f000}'..='\u{1faff}' => {
                end_word(&mut out);
            }
            _ => out.extend(character.to_lowercase().take(1)),
        }
    }
    end_word(&mut out);
    out
}

#[test]
fn every_cue_is_spelt_as_it_is_looked_up() {
    for (_, entry) in entries() {
        let word = entry.trim_start_matches('^').trim_end_matches('*');
        assert_eq!(words(word), format!("{word} "));
        assert!(!entry.ends_with('*') || word.len() >= 3, "{entry}");
    }
}
