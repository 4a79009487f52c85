//! What a model's name says about it.

use crate::model::word::words;

words! {
    /// Whose rules apply, whichever dialect carries the request.
    pub enum Family {
        Claude = "claude",
        Gpt = "gpt",
        Gemini = "gemini",
        Mistral = "mistral",
        DeepSeek = "deepseek",
        LlamaCpp = "llama.cpp",
        Other = "other",
    }
}

const WINDOWS: &str = include_str!("windows.txt");

/// The name without what hosts put around it: `us.anthropic.claude-opus-4-1-v1:0` is `claude-opus-4-1`.
pub fn canonical(model: &str) -> String {
    let model = model.to_ascii_lowercase();
    let mut name = model.strip_prefix("ft:").and_then(|tuned| tuned.split(':').next()).unwrap_or(&model);
    name = name.rsplit('/').next().and_then(|last| last.split('@').next()).unwrap_or(name);
    for maker in ["anthropic.", "openai."] {
        while let Some((_, rest)) = name.split_once(maker) {
            name = rest;
        }
    }
    without_suffix(name, "-v#:#").unwrap_or(name).replace('.', "-")
}

/// In `pattern`, `#` stands for a digit.
fn without_suffix<'a>(name: &'a str, pattern: &str) -> Option<&'a str> {
    let (stem, suffix) = name.split_at_checked(name.len().checked_sub(pattern.len())?)?;
    let fits = |(byte, wanted): (u8, u8)| if wanted == b'#' { byte.is_ascii_digit() } else { byte == wanted };
    suffix.bytes().zip(pattern.bytes()).all(fits).then_some(stem)
}

pub fn family(name: &str) -> Family {
    let has = |words: &[&str]| words.iter().any(|word| name.contains(word));
    let is_o_series = matches!(name.as_bytes(), [b'o', b'1'..=b'9', ..]);
    match () {
        () if has(&["gguf"]) => Family::LlamaCpp,
        () if has(&["claude"]) => Family::Claude,
        () if has(&["gemini"]) => Family::Gemini,
        () if has(&["deepseek"]) => Family::DeepSeek,
        () if has(&["stral", "mixtral", "pixtral", "voxtral"]) => Family::Mistral,
        () if is_o_series || (has(&["gpt-", "codex"]) && !has(&["gpt-oss"])) => Family::Gpt,
        () => Family::Other,
    }
}

fn without_long_mark(name: &str) -> &str {
    name.split_once("[1m]").map_or(name, |(stem, _)| stem)
}

/// The first number in the name and the one after it: `claude-sonnet-4-5-20250929` and `gpt-4.5` are both (4, 5).
pub fn version(name: &str) -> Option<(u8, u8)> {
    let number = |word: &str| word.trim_end_matches('o').parse::<u8>().ok().filter(|_| word.len() <= 2);
    let mut numbers = without_long_mark(name).split('-').map(number).skip_while(Option::is_none);
    Some((numbers.next()??, numbers.next().flatten().unwrap_or(0)))
}

/// A name with no version is taken for the newest model, whose rules are the strictest.
pub fn is_at_least(name: &str, least: (u8, u8)) -> bool {
    version(name).is_none_or(|version| version >= least)
}

/// Whether a Claude model is of the tier above Opus, which gets new rules at earlier versions.
pub fn is_top_claude(name: &str) -> bool {
    name.contains("fable") || name.contains("mythos")
}

/// The window and the output limit of a listed model, or of a dated release of one. A similar name is not enough.
pub fn limits(name: &str) -> Option<(u64, Option<u64>)> {
    // Claude Code marks the long window of a model in this way.
    if let Some(stem) = name.strip_suffix("[1m]") {
        return limits(without_long_mark(stem)).map(|(_, output)| (1_000_000, output));
    }
    ["", "-########", "-####-##-##", "-latest", "-0"].iter().find_map(|end| {
        let name = without_suffix(name, end)?;
        let at = memchr::memmem::find(WINDOWS.as_bytes(), format!("\n{name} ").as_bytes())?;
        let mut row = WINDOWS.get(at + 1..)?.lines().next()?.split(' ');
        let (listed, window, output) = (row.next()?, row.next()?.parse().ok()?, row.next()?.parse().ok());
        (listed == name).then_some((window, output.filter(|output| *output > 0)))
    })
}
