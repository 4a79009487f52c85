//! Reads a file of tokens. No error quotes a line, since any part of one may be a token.

use std::collections::HashMap;

use sha2::{Digest, Sha256};

const TOKEN_BYTES_MIN: usize = 16;
/// What a shell, YAML or a word processor puts before a value.
const OPENING_QUOTES: [char; 7] = ['"', '\'', '‘', '’', '“', '”', '„'];

/// Tokens are kept by their hash, so that the time a look-up takes says nothing about any of them.
pub type Hash = [u8; 32];

pub fn hash(token: &str) -> Hash {
    Sha256::digest(token).into()
}

/// What the tokens of a file are for.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Tenants,
    Operators,
}

impl Kind {
    pub fn form_of_line(self) -> &'static str {
        match self {
            Self::Tenants => "a token, a space and a tenant, which needs straight double quotes if it has a space",
            Self::Operators => "a token",
        }
    }
}

/// Adds each token with its tenant, which an operator's lacks. An error says what is wrong with the file.
pub fn parse(content: &[u8], kind: Kind, tokens: &mut HashMap<Hash, Option<String>>) -> Result<(), String> {
    // A byte order mark may say UTF-16. What is not valid becomes U+FFFD, which only a comment may hold.
    let text = encoding_rs::UTF_8.decode(content).0.replace("\r\n", "\n");
    let mut tenant_lines = Vec::new();
    for (line, number) in text.split(['\n', '\r']).zip(1..) {
        // Joining files leaves a byte order mark at the start of a line.
        let line = line.trim_start_matches('\u{feff}').trim();
        if is_comment(line) {
            continue;
        }
        let (token, rest) = first_word(line);
        let tenant = match kind {
            Kind::Tenants => tenant_in(rest).map(Some),
            Kind::Operators => is_comment(rest).then_some(None),
        };
        let tenant = tenant.ok_or_else(|| format!("line {number} must be {}", kind.form_of_line()))?;
        if token.starts_with(OPENING_QUOTES) || token.ends_with(',') {
            return Err(format!(
                "line {number} must be written with no quotes around its token, and no comma after it"
            ));
        }
        tenant_lines.extend(tenant.as_deref().map(|tenant| (hash(tenant), number)));
        if token.len() < TOKEN_BYTES_MIN || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
            let why = format!("the token on line {number} needs {TOKEN_BYTES_MIN} or more ASCII characters");
            return Err(format!("{why}. `openssl rand -hex 32` makes one"));
        }
        if tokens.insert(hash(token), tenant).is_some() {
            return Err(format!("line {number} repeats a token"));
        }
    }
    // A tenant's name is logged and stored.
    match tenant_lines.iter().find(|(tenant, _)| tokens.contains_key(tenant)) {
        Some((_, number)) => Err(format!("line {number} must be a token and a tenant, but its tenant is a token too")),
        None => Ok(()),
    }
}

fn is_comment(text: &str) -> bool {
    text.is_empty() || text.starts_with('#')
}

fn first_word(text: &str) -> (&str, &str) {
    text.split_once(char::is_whitespace).map_or((text, ""), |(word, rest)| (word, rest.trim_start()))
}

fn tenant_in(text: &str) -> Option<String> {
    let (name, rest) = if text.starts_with('"') {
        let mut strings = serde_json::Deserializer::from_str(text).into_iter::<String>();
        (strings.next()?.ok()?, text[strings.byte_offset()..].trim_start())
    } else if text.starts_with(OPENING_QUOTES) {
        return None;
    } else {
        let (name, rest) = first_word(text);
        (name.to_owned(), rest)
    };
    let is_odd = |character: char| character.is_control() || matches!(character, '\u{fffd}' | '\u{feff}' | '\u{200b}');
    // In version 0.1.0, `Store #1` and `Store #2` were two tenants, which must not become one.
    let is_whole = matches!(first_word(rest).0, "" | "#");
    (!is_comment(text) && is_whole && !name.is_empty() && !name.contains(is_odd)).then_some(name)
}
