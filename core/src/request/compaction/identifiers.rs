//! The names that the user or a call's arguments used, ranked by how often and how lately they did.

use rustc_hash::FxHashMap;

use crate::json::floor_boundary;
use crate::model::hash::hash;

const NAMES_MAX: usize = 4096;
const SCANNED_BYTES_MAX: usize = 64 << 10;
/// A mention counts for this much more than one in the message before it, and so halves in about 140 messages.
const GROWTH: f64 = 1.005;

pub struct Identifiers {
    names: FxHashMap<u64, Mentions>,
    /// What one mention is worth now. Raising it ages all earlier ones at no cost.
    unit: f64,
    texts_seen: u64,
}

struct Mentions {
    name: String,
    score: f64,
    last_text: u64,
}

impl Identifiers {
    /// Continues from an earlier ranking, best first.
    pub fn from_ranking(ranking: Vec<String>) -> Self {
        let mut names = FxHashMap::default();
        for (rank, name) in ranking.into_iter().enumerate() {
            names.insert(hash(&name), Mentions { name, score: 100.0 / (rank + 50) as f64, last_text: 0 });
        }
        Self { names, unit: 1.0, texts_seen: 0 }
    }

    pub fn next_message(&mut self) {
        self.unit *= GROWTH;
        if self.names.len() > NAMES_MAX || self.unit > 1e12 {
            let floor = self.best_first(|mentions| mentions.score).get(NAMES_MAX / 2).map_or(0.0, |it| it.score);
            let unit = std::mem::replace(&mut self.unit, 1.0);
            self.names.retain(|_, mentions| {
                let stays = mentions.score > floor;
                mentions.score /= unit;
                stays
            });
        }
    }

    /// Counts each name once, however often `text` repeats it.
    pub fn scan(&mut self, text: &str) {
        self.texts_seen += 1;
        let (gain, last_text) = (self.unit, self.texts_seen);
        each_name(floor_boundary(text, SCANNED_BYTES_MAX), &mut |name| match self.names.get_mut(&hash(name)) {
            Some(mentions) if mentions.last_text == last_text => {}
            Some(mentions) => (mentions.score, mentions.last_text) = (mentions.score + gain, last_text),
            None => _ = self.names.insert(hash(name), Mentions { name: name.to_owned(), score: gain, last_text }),
        });
    }

    /// Best first, by score for the room that a name takes.
    pub fn ranking(&self) -> Vec<&str> {
        let ranked = self.best_first(|mentions| mentions.score / (mentions.name.len() + 2) as f64);
        ranked.iter().map(|mentions| mentions.name.as_str()).collect()
    }

    fn best_first(&self, worth: fn(&Mentions) -> f64) -> Vec<&Mentions> {
        let mut ranked: Vec<_> = self.names.values().collect();
        ranked.sort_unstable_by(|a, b| worth(b).total_cmp(&worth(a)).then_with(|| a.name.cmp(&b.name)));
        ranked
    }
}

/// Visits file names, names from code, ticket numbers, addresses and record ids; no plain words. Of a path it visits
/// the parts, since the whole would take much more room and tell little more.
pub fn each_name(text: &str, visit: &mut dyn FnMut(&str)) {
    let (bytes, mut at) = (text.as_bytes(), 0);
    while at < bytes.len() {
        let (start, mut is_plain) = (at, true);
        while at < bytes.len() {
            match bytes[at] {
                b'a'..=b'z' => {}
                b'A'..=b'Z' | b'0'..=b'9' | b'_' | b'-' | b'.' | b'@' => is_plain = false,
                _ => break,
            }
            at += 1;
        }
        // After a backslash come the letters of an escape, and after a hash sign the digits of a colour.
        let is_coded = start > 0 && matches!(bytes[start - 1], b'\\' | b'#');
        if !is_plain && !is_coded && at - start >= 4 {
            each_name_in_run(&text[start..at], visit);
        }
        at += 1;
    }
}

fn each_name_in_run(mut run: &str, visit: &mut dyn FnMut(&str)) {
    while let [.., b'.' | b'-' | b'@'] = run.as_bytes() {
        run = &run[..run.len() - 1];
    }
    while let [b'-' | b'@', ..] = run.as_bytes() {
        run = &run[1..];
    }
    let is_whole = is_address(run.as_bytes()) || has_extension(run.as_bytes());
    let mut start = 0;
    for piece in run.as_bytes().split(|byte| !is_whole && matches!(byte, b'.' | b'@')) {
        if (4..=64).contains(&piece.len()) && (is_whole || looks_coined(piece)) {
            visit(&run[start..start + piece.len()]);
        }
        start += piece.len() + 1;
    }
}

fn is_address(run: &[u8]) -> bool {
    run.iter().position(|byte| *byte == b'@').and_then(|at| run.get(at + 1)).is_some_and(u8::is_ascii_alphabetic)
}

fn has_extension(run: &[u8]) -> bool {
    const EXTENSIONS: &[u8] =
        b" c cc cpp cs css csv ex exs go h html java js json jsonl jsx kt lock md mjs pdf php png \
        py rb rs sh sql swift toml ts tsx txt vue xml yaml yml ";
    let Some(dot) = run.iter().rposition(|byte| *byte == b'.').filter(|dot| *dot > 0) else { return false };
    run.len() - dot <= 6 && memchr::memmem::find(EXTENSIONS, &[b" ", &run[dot + 1..], b" "].concat()).is_some()
}

fn looks_coined(bytes: &[u8]) -> bool {
    let has_hump = bytes.windows(2).any(|pair| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase());
    let has_word = bytes.windows(3).any(|run| run.iter().all(u8::is_ascii_alphabetic));
    let letters = bytes.iter().filter(|byte| byte.is_ascii_alphabetic()).count();
    let digits = bytes.iter().filter(|byte| byte.is_ascii_digit()).count();
    let is_quantity = bytes.iter().skip_while(|byte| byte.is_ascii_digit()).all(u8::is_ascii_lowercase);
    let is_from_code = has_word && (has_hump || bytes.contains(&b'_'));
    let is_id = letters >= 2 && (digits >= 3 || (digits >= 2 && has_word && bytes.contains(&b'-')));
    bytes.len() <= 48 && !is_quantity && (is_from_code || is_id)
}

#[test]
fn names_are_told_from_words() {
    let mut names = Vec::new();
    let text = "See src/main.rs, parseConfig… é or --dry_run; mail a@b.io. Plain words, 100ms, self.maxSize JIRA-1234.";
    let noise = r"color: #8a12b7; nord3 [a-zA-Z0-9] No key.\nSetOne \u001b[31m utf8";
    each_name(&format!("{text} {noise}"), &mut |name| names.push(name.to_owned()));
    assert_eq!(names, ["main.rs", "parseConfig", "dry_run", "a@b.io", "maxSize", "JIRA-1234"]);
}
