//! Finds rules and models in the text of a catalog, and reads no more of it than that takes.

use memchr::memmem;

use super::name::{self, Version};
use crate::json::{Json, ToJson};
use crate::model::catalog::Catalog;

/// Written by scripts/catalog/build.mjs.
pub const BUILT_IN: &str = include_str!("catalog.json");

/// Each rule and each model has a line, which starts after a line break and may end in a comma.
#[derive(Clone, Copy)]
pub struct Table<'a> {
    rules: &'a str,
    models: &'a str,
}

impl<'a> Table<'a> {
    pub fn built_in() -> Self {
        let end_of_rules = memmem::find(BUILT_IN.as_bytes(), b"\n]").unwrap_or_default();
        let (rules, models) = BUILT_IN.split_at(end_of_rules);
        Self { rules, models }
    }

    /// The built-in table, and then the caller's.
    pub fn all(catalog: &'a Catalog) -> Vec<Self> {
        let own = catalog.0.as_ref().map(|own| Self { rules: &own.rules, models: &own.models });
        [Self::built_in()].into_iter().chain(own).collect()
    }

    pub fn rules(self) -> impl Iterator<Item = Json> {
        self.rules.lines().skip(1).map(value)
    }

    pub fn entry(self, key: &str) -> Option<Json> {
        let start = format!("\n{}:", key.to_json());
        let at = memmem::find(self.models.as_bytes(), start.as_bytes())?;
        self.models[at + start.len()..].lines().next().map(value)
    }

    pub fn has_window(self, key: &str) -> bool {
        self.entry(key).is_some_and(|entry| entry.has("window"))
    }

    /// The keys that begin with `start`.
    pub fn keys(self, start: &str) -> Vec<&'a str> {
        let needle = format!("\n\"{start}");
        let starts = memmem::find_iter(self.models.as_bytes(), needle.as_bytes());
        starts.filter_map(|at| self.models[at + 2..].split('"').next()).collect()
    }
}

fn value(line: &str) -> Json {
    Json::trusted(line.trim_end_matches(',').to_owned())
}

/// The newest listed model of the line that `key` is of, unless `key` is older than that or far beyond it.
pub fn newest_sibling<'a>(tables: &[Table<'a>], key: &str) -> Option<&'a str> {
    let (line, version) = name::line(key)?;
    let mut newest: Option<(Version, &str)> = None;
    for table in tables {
        for listed in table.keys(line.start) {
            if let Some((_, found)) = name::line(listed).filter(|(other, _)| *other == line)
                && newest.is_none_or(|(newest, _)| found > newest)
                && table.has_window(listed)
            {
                newest = Some((found, listed));
            }
        }
    }
    newest.filter(|(newest, _)| line.may_follow(*newest, version)).map(|(_, listed)| listed)
}
