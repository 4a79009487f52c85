//! What harnesses add to the user's words.

/// How an addition begins and ends. It is lasting if it describes the project, and not one moment of the work.
struct Tag {
    open: &'static str,
    close: &'static str,
    is_lasting: bool,
}

macro_rules! tag {
    ($name:literal, $is_lasting:literal) => {
        Tag { open: concat!("<", $name, ">"), close: concat!("</", $name, ">"), is_lasting: $is_lasting }
    };
}

const TAGS: &[Tag] = &[
    tag!("system-reminder", false),
    tag!("system_reminder", false),
    tag!("environment_context", true),
    tag!("turn_aborted", false),
    tag!("local-command-caveat", false),
    tag!("local-command-stdout", false),
    tag!("command-message", false),
    tag!("environment_details", false),
    tag!("session_context", true),
    tag!("user_instructions", true),
    Tag { open: "# AGENTS.md instructions", close: "</INSTRUCTIONS>", is_lasting: true },
];

/// One addition, with its tags.
pub struct Addition<'a> {
    pub text: &'a str,
    pub is_lasting: bool,
}

pub fn additions(text: &str) -> Vec<Addition<'_>> {
    let mut found = Vec::new();
    for tag in TAGS.iter().take_while(|_| text.contains('<')) {
        let mut rest = text;
        while let Some(start) = rest.find(tag.open)
            && let Some(length) = rest[start..].find(tag.close)
        {
            let (text, after) = rest[start..].split_at(length + tag.close.len());
            found.push(Addition { text, is_lasting: tag.is_lasting });
            rest = after;
        }
    }
    found
}

pub fn without_additions(mut words: String) -> String {
    for Tag { open, close, .. } in TAGS {
        if !words.contains('<') {
            break;
        }
        let mut pieces = words.split(open);
        let first = pieces.next().unwrap_or_default().to_owned();
        words = pieces.fold(first, |kept, piece| kept + piece.split_once(close).map_or(piece, |(_, after)| after));
    }
    words
}
