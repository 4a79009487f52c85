//! What the catalog says of a model: its family and host, its figures and its rules.

pub mod name;
mod read;
mod table;

pub use read::read;

use self::table::Table;
use crate::error::{Error, Result};
use crate::json::{Json, ToJson, clip_chars};
use crate::model::catalog::{Catalog, Prices};
use crate::model::dialect::Dialect;
use crate::model::profile::ProfileOverrides;
use crate::model::word::words;

/// The family or the host of a name that says nothing of it.
const OTHER: &str = "other";
const LONG_WINDOW: u64 = 1_000_000;

words! {
    /// Whether the figures that are listed for a model hold under this name for it.
    pub enum Figures {
        Same = "same",
        /// They are taken, with a warning.
        Likely = "likely",
        /// Only an entry for this very name or host counts.
        Own = "own",
    }
}

/// All that a catalog holds for one model in one dialect.
pub struct Listing {
    pub family: String,
    /// The listed model whose figures stand in for this one's.
    pub stand_in: Option<String>,
    /// In the words of the setting `profile`. A later one overrides an earlier one.
    pub profiles: Vec<Json>,
    /// Likewise, from the most general to the most exact.
    entries: Vec<Json>,
    has_long_window: bool,
    is_priced: bool,
}

/// What the conditions of a rule are tested on.
struct Subject<'a> {
    dialect: Dialect,
    given: &'a str,
    name: String,
    sibling: Option<&'a str>,
    family: String,
    host: String,
}

impl Listing {
    /// Of `stated`, only the family and the host count.
    pub fn of(catalog: &Catalog, dialect: Dialect, model: &str, stated: &ProfileOverrides) -> Result<Self> {
        let tables = Table::all(catalog);
        let rules: Vec<Vec<_>> = tables.iter().map(|table| table.rules().map(Rule::of).collect()).collect();
        if let Some(host) = &stated.host {
            check_host(host, &tables, &rules)?;
        }
        let [family, host] = [&stated.family, &stated.host].map(|word| word.as_deref().unwrap_or(OTHER).to_owned());
        let mut subject = Subject { dialect, given: model, name: name::canonical(model), sibling: None, family, host };
        for rule in rules.iter().flatten() {
            subject.identify(&rule.profile, &rule.when, stated);
        }
        let deciding = rules.iter().flatten().rfind(|rule| rule.figures.is_some() && subject.meets(&rule.when));
        let figures = deciding.and_then(|rule| rule.figures).unwrap_or(Figures::Same);

        let mut keys = subject.keys(figures);
        let is_listed = |key: &String| tables.iter().any(|table| table.has_window(key));
        let is_exact = keys.first().is_some_and(is_listed);
        // Among the built-in entries a host's model is apart from its maker's, but a caller's entry holds for both.
        let spellings = subject.other_spellings();
        let has_own_window = |key: &String| tables[1..].iter().any(|table| table.has_window(key));
        if figures != Figures::Own && !keys.iter().any(is_listed) && !spellings.iter().any(has_own_window) {
            subject.sibling = keys.iter().find_map(|key| table::newest_sibling(&tables, key));
            keys.extend(subject.sibling.map(String::from));
        }
        let own_keys = [&keys[..], &spellings].concat();
        let entries_in =
            |(table, keys): (&Table, &Vec<String>)| keys.iter().rev().filter_map(|key| table.entry(key)).collect();
        let entries: Vec<Vec<_>> = tables.iter().zip([&keys, &own_keys]).map(entries_in).collect();
        for entry in entries.iter().flatten() {
            subject.identify(&entry.get("profile"), &Json::NULL, stated);
        }

        let mut profiles = Vec::new();
        for (rules, entries) in rules.into_iter().zip(&entries) {
            profiles.extend(rules.into_iter().filter(|rule| subject.meets(&rule.when)).map(|rule| rule.profile));
            profiles.extend(entries.iter().map(|entry| entry.get("profile")));
        }
        profiles.retain(Json::is_object);
        let is_likely = figures == Figures::Likely && !is_exact;
        let stand_in = subject.sibling.or(is_likely.then(|| name::untagged(&subject.name))).map(String::from);
        let (entries, has_long_window) = (entries.concat(), subject.name.ends_with(name::LONG_MARK));
        Ok(Self { family: subject.family, stand_in, profiles, entries, has_long_window, is_priced: !is_likely })
    }

    pub fn window(&self) -> Option<u64> {
        self.figure("window").as_u64().map(|window| if self.has_long_window { LONG_WINDOW } else { window })
    }

    pub fn output_max(&self) -> Option<u64> {
        self.figure("outputMax").as_u64()
    }

    /// For a request with so many tokens of input. A tier's prices hold for all of such a request.
    pub fn prices(&self, input_tokens: u64) -> Option<Prices> {
        let base = self.figure("prices").present().filter(|_| self.is_priced)?;
        let (tiers, above) = (base.get("tiers"), |tier: &Json| tier.get("above").as_u64());
        let reached = tiers.items().filter(|tier| above(tier) < Some(input_tokens)).max_by_key(above);
        reached.unwrap_or(base).decode().ok()
    }

    /// The sizes of a prompt above which its prices change.
    pub fn price_steps(&self) -> Vec<u64> {
        self.figure("prices").get("tiers").items().filter_map(|tier| tier.get("above").as_u64()).collect()
    }

    fn figure(&self, key: &str) -> Json {
        self.entries.iter().rev().find_map(|entry| entry.get(key).present()).unwrap_or_default()
    }
}

struct Rule {
    when: Json,
    profile: Json,
    figures: Option<Figures>,
}

impl Rule {
    fn of(rule: Json) -> Self {
        let [when, profile, figures] = rule.fields(["when", "profile", "figures"]);
        Self { when, profile, figures: Figures::from_json(&figures) }
    }
}

impl Subject<'_> {
    /// Takes the family and the host from `profile`, but for those that the caller has stated.
    fn identify(&mut self, profile: &Json, when: &Json, stated: &ProfileOverrides) {
        let [family, host] = profile.fields(["family", "host"]);
        if (family.is_null() && host.is_null()) || !self.meets(when) {
            return;
        }
        for (own, found, stated) in [(&mut self.family, family, &stated.family), (&mut self.host, host, &stated.host)] {
            if let (Some(found), None) = (found.as_string(), stated) {
                *own = found;
            }
        }
    }

    fn meets(&self, when: &Json) -> bool {
        // A name with no version is taken for the newest model, whose rules are the strictest.
        let is_since = |least: &Json| self.version().is_none_or(|own| Some(own) >= name::version(&least.text()));
        when.entries().all(|(condition, value)| match &*condition {
            _ if value.is_null() => true,
            "model" => fits(&value, &self.name) || self.sibling.is_some_and(|sibling| fits(&value, sibling)),
            "given" => fits(&value, self.given),
            "family" => fits(&value, &self.family),
            "host" => fits(&value, &self.host),
            "dialect" => fits(&value, self.dialect.as_str()),
            "since" => is_since(&value),
            "before" => !is_since(&value),
            // A later release's condition. To pass over it would apply the rule too widely.
            _ => false,
        })
    }

    /// No known family has come to a version of two digits.
    fn version(&self) -> Option<name::Version> {
        let version = name::version(&self.name)?;
        Some(if self.family == OTHER { version } else { name::with_dot(version) })
    }

    /// Further keys that a caller may have listed the model under, the most exact first.
    fn other_spellings(&self) -> Vec<String> {
        let Some(name) = name::makers_own(self.given, self.host == "bedrock") else { return Vec::new() };
        let at_host = name::with_stems(&name).map(|stem| format!("{}/{stem}", self.host));
        at_host.chain(name::with_stems(&name).map(String::from)).collect()
    }

    /// The keys that the model may be listed under, the most exact first.
    fn keys(&self, figures: Figures) -> Vec<String> {
        let name = if figures == Figures::Own { &self.name } else { name::untagged(&self.name) };
        let mut keys = vec![name::folded(self.given)];
        keys.extend(name::with_stems(name).map(|stem| format!("{}/{stem}", self.host)));
        if figures != Figures::Own {
            keys.extend(name::with_stems(name).map(String::from));
        } else if Table::built_in().entry(&keys[0]).is_some() {
            // That entry is for the maker's own API.
            keys.remove(0);
        }
        keys
    }
}

/// `HOST/NAME` for a caller's key that is one of a host's spellings, so that its entry holds for the others too.
fn key_at_host(key: &str) -> Option<String> {
    let name = name::canonical(key);
    // A preset is a model with settings of its own.
    if (name == name::folded(key) && !name.contains(':')) || key.contains("@preset/") {
        return None;
    }
    let tells_host =
        |rule: &Rule| rule.profile.has("host") && rule.when.has("given") && fits(&rule.when.get("given"), key);
    let rule = Table::built_in().rules().map(Rule::of).filter(tells_host).last()?;
    Some(format!("{}/{name}", rule.profile.get("host").text()))
}

/// Whether `text` matches one of the patterns, if there are any, and none of those that start with `!`.
fn fits(patterns: &Json, text: &str) -> bool {
    let mut is_wanted = None;
    for pattern in patterns.items() {
        let pattern = pattern.text();
        match pattern.strip_prefix('!') {
            Some(unwanted) if name::matches(unwanted, text) => return false,
            Some(_) => {}
            None => is_wanted = Some(is_wanted == Some(true) || name::matches(&pattern, text)),
        }
    }
    is_wanted.unwrap_or(true)
}

/// A misspelt host would lose its rules in silence.
fn check_host(host: &str, tables: &[Table], rules: &[Vec<Rule>]) -> Result<()> {
    let mut known = vec![OTHER.to_owned()];
    for rule in rules.iter().flatten() {
        for word in rule.when.get("host").items().chain([rule.profile.get("host")]).filter_map(|word| word.as_string())
        {
            if !word.starts_with('!') && !known.contains(&word) {
                known.push(word);
            }
        }
    }
    if known.iter().any(|word| word == host) || tables.iter().any(|table| !table.keys(&format!("{host}/")).is_empty()) {
        return Ok(());
    }
    let (host, known) = (clip_chars(host, 64).to_json(), known.join(", "));
    Err(Error::invalid_argument(format!("The catalog has no host {host}. profile.host must be one of: {known}.")))
}

#[cfg(test)]
mod tests;
