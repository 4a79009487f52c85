//! Checks a caller's catalog, and lays it out like the built-in one.
//!
//! A value of the wrong type is an error. A field or a word that a later release may have added is left out, and named
//! in a warning.

use std::sync::Arc;

use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::{Figures, key_at_host, name};
use crate::error::{Error, Result};
use crate::json::{self, Json, Object, ToJson, clip_chars, mismatch};
use crate::model::catalog::{Catalog, OwnCatalog, Prices};
use crate::model::check;
use crate::model::profile::ProfileOverrides;
use crate::provider::profile::{Family, Profile};

const VERSION: u64 = 1;
const LISTED_UNKNOWN_MAX: usize = 10;
const KEY_CHARS_MAX: usize = 100;

#[derive(Deserialize)]
struct File {
    #[serde(default)]
    rules: Vec<Json>,
    models: Option<Json>,
}

#[derive(Deserialize)]
struct Rule {
    when: Json,
    profile: Option<Json>,
    figures: Option<String>,
}

#[derive(Deserialize)]
#[expect(dead_code, reason = "the conditions are tested in place, and this only checks their types")]
struct Conditions {
    model: Option<Vec<String>>,
    given: Option<Vec<String>>,
    family: Option<Vec<String>>,
    host: Option<Vec<String>>,
    dialect: Option<Vec<String>>,
    since: Option<String>,
    before: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Entry {
    window: Option<u64>,
    output_max: Option<u64>,
    prices: Option<Json>,
    profile: Option<Json>,
}

pub fn read(text: &str) -> Result<Catalog> {
    let mut reader = Reader::default();
    let (rules, models) = reader.file(text).map_err(|error| {
        let place = if reader.place.is_empty() { String::new() } else { format!(" at {}", reader.place) };
        let why = &error.message;
        Error::invalid_argument(format!("The catalog is not valid{place}. {why} docs/models.md has its format."))
    })?;
    let warning = (!reader.unknown.is_empty()).then(|| {
        let listed = reader.unknown.join(", ");
        format!("The catalog has what this release does not know, and leaves out: {listed}. Correct it, or upgrade.")
    });
    Ok(Catalog(Some(Arc::new(OwnCatalog { text: text.into(), rules, models, warning }))))
}

#[derive(Default)]
struct Reader {
    /// The rule or the model that is being read.
    place: String,
    unknown: Vec<String>,
}

impl Reader {
    fn file(&mut self, text: &str) -> Result<(String, String)> {
        let not_json = |error: Error| Error::invalid_argument(format!("{} Pass a file's content.", error.message));
        let json = Json::parse(text.trim_start_matches('\u{feff}')).map_err(not_json)?;
        let version = json.get("version");
        if version.as_u64() > Some(VERSION) {
            let message = format!("Its version is {version}, and this release reads {VERSION}. Upgrade Turnlog.");
            return Err(Error::invalid_argument(message));
        } else if version.as_u64() != Some(VERSION) {
            return Err(mismatch("version", "1", &version));
        }
        let file: File = self.typed(&json.retain(|key| !matches!(key, "version" | "source")))?;
        let listed = file.models.unwrap_or_default();
        if !listed.is_null() && !listed.is_object() {
            return Err(mismatch("models", "an object with an entry for each name", &listed));
        }
        let (mut rules, mut models, mut aliases) = (String::new(), String::new(), String::new());
        for (at, rule) in file.rules.iter().enumerate() {
            self.place = format!("rules[{at}]");
            rules.extend(["\n", self.rule(rule)?.raw()]);
        }
        for (key, entry) in listed.entries() {
            self.place = format!("models[{}]", clip_chars(&key, KEY_CHARS_MAX).to_json());
            let entry = self.entry(&entry)?;
            models.extend(["\n", &name::folded(&key).to_json(), ":", entry.raw()]);
            if let Some(alias) = key_at_host(&key) {
                aliases.extend(["\n", &alias.to_json(), ":", entry.raw()]);
            }
        }
        // The first line with a key counts, so one that the caller wrote wins.
        Ok((rules, models + &aliases))
    }

    fn rule(&mut self, json: &Json) -> Result<Json> {
        let Rule { when, profile, figures } = self.typed(json)?;
        if !when.is_object() {
            return Err(mismatch("when", "an object of conditions", &when));
        }
        let conditions: Conditions = self.typed(&when)?;
        for key in ["since", "before"] {
            if when.get(key).as_str().is_some_and(|version| name::version(&version).is_none()) {
                return Err(mismatch(key, "a version such as \"4.6\"", &when.get(key)));
            }
        }
        if let Some(word) = figures.filter(|word| Figures::from_word(word).is_none()) {
            self.note(&word);
        }
        let patterns = conditions.model.map(|all| all.iter().map(|pattern| name::folded(pattern)).collect::<Vec<_>>());
        Ok(json.with("when", &when.with("model", &patterns)).with("profile", &self.profile(profile)?))
    }

    fn entry(&mut self, json: &Json) -> Result<Json> {
        let Entry { window, output_max, prices, profile } = self.typed(json)?;
        check::positive("window", window)?;
        check::positive("outputMax", output_max)?;
        if let Some(prices) = prices {
            self.prices(&prices, "tiers")?;
            for tier in prices.get("tiers").decode::<Option<Vec<Json>>>()?.unwrap_or_default() {
                let above = tier.get("above");
                above.as_u64().ok_or_else(|| mismatch("above", "a number of tokens", &above))?;
                self.prices(&tier, "above")?;
            }
        }
        Ok(json.with("profile", &self.profile(profile)?))
    }

    fn prices(&mut self, json: &Json, other_key: &str) -> Result<()> {
        let prices: Prices = self.typed(&json.retain(|key| key != other_key))?;
        if prices.has_negative() { Err(mismatch("prices", "zero or more", json)) } else { Ok(()) }
    }

    /// The fields that this release can follow.
    fn profile(&mut self, profile: Option<Json>) -> Result<Json> {
        let Some(profile) = profile else { return Ok(Json::NULL) };
        if !profile.is_object() {
            return Err(mismatch("profile", "an object", &profile));
        }
        let mut known = Object::new();
        for (key, value) in profile.entries() {
            let is_new_word = match self.typed::<ProfileOverrides>(&Object::new().field(&key, &value).json()) {
                Err(error) if json::is_unknown_word(&error) && (value.is_string() || value.is_object()) => true,
                Err(error) => return Err(error),
                Ok(field) => {
                    Profile::check_limits(&field)?;
                    field.family.is_some_and(|word| Family::from_word(&word).is_none())
                }
            };
            if is_new_word {
                self.note(&format!("{key}: {}", value.plain()));
            } else {
                known = known.field(&key, &value);
            }
        }
        Ok(known.json())
    }

    fn typed<T: DeserializeOwned>(&mut self, json: &Json) -> Result<T> {
        let (value, unknown) = json::read(json);
        unknown.iter().for_each(|unknown| self.note(&unknown.key));
        value
    }

    /// Each is named once, where it first stands.
    fn note(&mut self, unknown: &str) {
        let quoted = clip_chars(unknown, KEY_CHARS_MAX).to_json();
        if self.unknown.len() < LISTED_UNKNOWN_MAX && !self.unknown.iter().any(|noted| noted.starts_with(&quoted)) {
            self.unknown.push(if self.place.is_empty() { quoted } else { format!("{quoted} in {}", self.place) });
        }
    }
}
