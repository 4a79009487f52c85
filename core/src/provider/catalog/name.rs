//! What the spelling of a model's name says about it.

pub type Version = (u16, u16);

/// Ends of a name that mark a release of the model, and not another model. `#` stands for a digit.
const RELEASE_ENDS: [&str; 6] = ["-########", "-####-##-##", "-latest", "-0", "-00#", "-v#"];
/// A preview may have other limits than the model that follows it, but is of the same line.
const PREVIEW_ENDS: [&str; 4] = ["-preview", "-preview-##-##", "-preview-##-####", "-exp"];
/// Major versions, or years, after the newest that is listed.
const STEPS_AHEAD_MAX: u16 = 4;
/// Claude Code marks the long window of a model in this way.
pub const LONG_MARK: &str = "[1m]";

/// Names differ in their case and in `.` for `-` from host to host.
pub fn folded(name: &str) -> String {
    name.to_ascii_lowercase().replace('.', "-")
}

/// The name without what hosts put around it: `us.anthropic.claude-opus-4-1-v1:0` is `claude-opus-4-1`.
pub fn canonical(model: &str) -> String {
    folded(&unwrapped(model))
}

/// The name that the maker gives the model, if a host spells it otherwise than [`canonical`] undoes: `zai.glm-4.7` is
/// `glm-4-7`, and `claude-opus-4-5@20251101` is `claude-opus-4-5-20251101`.
pub fn makers_own(model: &str, is_on_bedrock: bool) -> Option<String> {
    let name = unwrapped(model);
    if !is_on_bedrock {
        return model.split_once('@').map(|(_, date)| folded(&format!("{name}-{date}")));
    }
    let is_maker = |(maker, rest): &(&str, &str)| !maker.contains('-') && rest.starts_with(char::is_alphabetic);
    let name = name.split_once('.').filter(is_maker).map_or(&*name, |(_, rest)| rest);
    Some(folded(without_end(name, "-#:#").unwrap_or(name)))
}

fn unwrapped(model: &str) -> String {
    let model = model.to_ascii_lowercase();
    let model = model.split_once("@preset/").map_or(&*model, |(name, _)| name);
    let mut name = model.strip_prefix("ft:").and_then(|tuned| tuned.split(':').next()).unwrap_or(model);
    name = name.rsplit('/').next().and_then(|last| last.split('@').next()).unwrap_or(name);
    for maker in ["anthropic.", "openai."] {
        while let Some((_, rest)) = name.split_once(maker) {
            name = rest;
        }
    }
    if let Some((region, rest)) = name.split_once('.')
        && matches!(region.as_bytes(), [b'a'..=b'z', b'a'..=b'z'] | b"apac" | b"global" | b"us-gov")
    {
        name = rest;
    }
    without_end(name, "-v#:#").unwrap_or(name).to_owned()
}

fn without_end<'a>(name: &'a str, end: &str) -> Option<&'a str> {
    let (stem, rest) = name.split_at_checked(name.len().checked_sub(end.len())?)?;
    matches(end, rest).then_some(stem)
}

/// The name, and then the name without each end that marks a release.
pub fn with_stems(name: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(name), |name| RELEASE_ENDS.iter().find_map(|end| without_end(name, end)))
}

/// The name without a host's `:tag` or Claude Code's mark.
pub fn untagged(name: &str) -> &str {
    name.split([':', '[']).next().unwrap_or(name)
}

/// In `pattern`, `*` stands for any text, `#` for a digit and `^` for a capital.
pub fn matches(pattern: &str, text: &str) -> bool {
    let (pattern, text) = (pattern.as_bytes(), text.as_bytes());
    let (mut in_pattern, mut in_text, mut last_star) = (0, 0, None);
    while let Some(byte) = text.get(in_text) {
        let fits = match pattern.get(in_pattern) {
            Some(b'*') => {
                in_pattern += 1;
                last_star = Some((in_pattern, in_text));
                continue;
            }
            Some(b'#') => byte.is_ascii_digit(),
            Some(b'^') => byte.is_ascii_uppercase(),
            wanted => wanted == Some(byte),
        };
        match &mut last_star {
            _ if fits => (in_pattern, in_text) = (in_pattern + 1, in_text + 1),
            Some((after_star, taken)) => {
                *taken += 1;
                (in_pattern, in_text) = (*after_star, *taken);
            }
            None => return false,
        }
    }
    pattern[in_pattern..].iter().all(|byte| *byte == b'*')
}

/// The first number in the name and the one after it: `claude-sonnet-4-5-20250929` and `gpt-4.5` are both (4, 5).
pub fn version(name: &str) -> Option<Version> {
    let number = |word: &str| word.trim_end_matches('o').parse().ok().filter(|_| word.len() <= 2);
    let mut numbers = name.split(['-', '.', ':', '[']).map(number).skip_while(Option::is_none);
    Some((numbers.next()??, numbers.next().flatten().unwrap_or(0)))
}

/// A deployment's name often has no dot: the 35 of `claude-35-sonnet` is 3.5.
pub fn with_dot(version: Version) -> Version {
    if version.0 < 10 { version } else { (version.0 / 10, version.0 % 10) }
}

/// What the versions of one model share: `gpt-6-3-astra` is of the line `gpt-`, `-astra`.
#[derive(PartialEq)]
pub struct Line<'a> {
    pub start: &'a str,
    end: &'a str,
    /// Its versions are years and months, as in `mistral-large-2512`.
    is_dated: bool,
}

impl Line<'_> {
    /// Whether `version` is `newest` or may soon follow it. A number far beyond is something else, as in `gpt-40`.
    pub fn may_follow(&self, newest: Version, version: Version) -> bool {
        let step = if self.is_dated { 100 } else { 1 };
        version >= newest && version.0 - newest.0 <= STEPS_AHEAD_MAX * step
    }
}

/// The line of a name, and its version within that.
pub fn line(name: &str) -> Option<(Line<'_>, Version)> {
    let name = with_stems(name).last()?;
    let name = PREVIEW_ENDS.iter().find_map(|end| without_end(name, end)).unwrap_or(name);
    let (start, rest) = name.split_at(name.find(|character: char| character.is_ascii_digit())?);
    let (major, rest) = leading_number(rest)?;
    let is_minor = |(minor, end): &(u16, &str)| *minor < 100 && (end.is_empty() || end.starts_with('-'));
    let (minor, end) = rest.strip_prefix('-').and_then(leading_number).filter(is_minor).unwrap_or((0, rest));
    // Grok 4.20 came before 4.3.
    let minor = if minor == 20 { 2 } else { minor };
    // The number in `acme-70b` or `acme-32k` is a size.
    let is_version = end.is_empty() || end.starts_with(['-', 'v']);
    is_version.then_some((Line { start, end, is_dated: major >= 100 }, (major, minor)))
}

fn leading_number(text: &str) -> Option<(u16, &str)> {
    let (digits, rest) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
    Some((digits.parse().ok()?, rest))
}
