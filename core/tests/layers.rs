//! Holds the source to its layers. docs/architecture.md says what each one is for.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

/// A module may import only those before it, so no two can import each other.
const LAYERS: &[&str] = &[
    "limits",
    "error",
    "json",
    "model",
    "media",
    "search",
    "secrets",
    "effect",
    "log",
    "provider",
    "request",
    "session",
    "transfer",
    "agent",
    "relay",
    "accounting",
    "api",
    "protocol",
];

/// What a module may not import although it comes earlier. Without effects and the log, a layer is pure.
const OUT_OF_REACH: &[(&str, &[&str])] = &[("provider", &["effect", "log"]), ("request", &["effect", "log"])];

const PROVIDER_NAMES: &[&str] = &[
    "anthropic",
    "claude",
    "openai",
    "open_ai",
    "gpt",
    "gemini",
    "google",
    "aisdk",
    "ai_sdk",
    "ai-sdk",
    "ai sdk",
    "mistral",
    "deepseek",
    "bedrock",
    "family::",
];
const PROVIDER_LINES_MAX: usize = 15;

/// A line of the crate that is neither a comment nor a test.
struct Line {
    /// Within `src`.
    file: PathBuf,
    number: usize,
    text: String,
}

impl Line {
    fn module(&self) -> &str {
        self.file.iter().next().unwrap().to_str().unwrap().trim_end_matches(".rs")
    }

    fn describe(&self) -> String {
        format!("{}:{}: {}", self.file.display(), self.number, self.text)
    }
}

fn lines() -> Vec<Line> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let (mut paths, mut lines) = (vec![root.clone()], Vec::new());
    while let Some(path) = paths.pop() {
        if path.file_stem().unwrap() == "tests" || path.ends_with("lib.rs") {
            continue;
        }
        if path.is_dir() {
            paths.extend(fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path()));
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            let (file, source) = (path.strip_prefix(&root).unwrap(), fs::read_to_string(&path).unwrap());
            let numbered = (1..).zip(source.lines().map(str::trim).take_while(|text| *text != "mod tests {"));
            let code = numbered.filter(|(_, text)| !text.starts_with("//"));
            lines.extend(code.map(|(number, text)| Line { file: file.into(), number, text: text.into() }));
        }
    }
    lines
}

/// The first name of each path from the crate's root. A group such as `crate::{a, b}` gives an empty one.
fn imports(line: &Line) -> Vec<&str> {
    let depth = line.file.iter().count() - usize::from(line.file.ends_with("mod.rs"));
    let (from_crate, from_here) = (line.text.split("crate::").skip(1), "super::".repeat(depth));
    let paths = from_crate.chain(line.text.split(&from_here).skip(1));
    paths.map(|path| path.split(|letter: char| !letter.is_alphanumeric() && letter != '_').next().unwrap()).collect()
}

fn may_import(module: &str, other: &str) -> bool {
    let is_out_of_reach = OUT_OF_REACH.iter().any(|(own, others)| *own == module && others.contains(&other));
    let rank = |name| LAYERS.iter().position(|layer| *layer == name);
    !is_out_of_reach && rank(other).is_some_and(|other| Some(other) <= rank(module))
}

#[test]
fn every_module_has_a_layer() {
    let lines = lines();
    assert_eq!(lines.iter().map(Line::module).collect::<BTreeSet<_>>(), LAYERS.iter().copied().collect());
}

#[test]
fn layers_point_one_way() {
    let lines = lines();
    let wrong = lines.iter().filter(|line| imports(line).iter().any(|other| !may_import(line.module(), other)));
    assert_eq!(wrong.map(Line::describe).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn only_the_provider_layer_and_the_importers_know_which_provider_this_is() {
    let lines = lines();
    let outside = lines.iter().filter(|line| line.module() != "provider" && !line.file.starts_with("transfer/formats"));
    let naming = outside.filter(|line| PROVIDER_NAMES.iter().any(|name| line.text.to_lowercase().contains(name)));
    let naming: Vec<_> = naming.map(Line::describe).collect();
    assert!(naming.len() <= PROVIDER_LINES_MAX, "{} lines name a provider:\n{}", naming.len(), naming.join("\n"));
}
