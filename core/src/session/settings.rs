//! A session's settings: what they may hold, how a change applies, and the request target that they describe.

use crate::json::{Json, Object, ToJson};
use crate::log::entry::Kind;
use crate::model::address::Address;
use crate::model::args;
use crate::model::dialect::Dialect;
use crate::model::error::{Code, Error, Result};
use crate::model::settings::Decision;
use crate::provider::Target;
use crate::provider::profile::Profile;
use crate::request::compaction;
use crate::session::recall;

const NAMES: &[&str] = &[
    "dialect",
    "model",
    "window",
    "maxOutput",
    "system",
    "tools",
    "extra",
    "compaction",
    "recall",
    "profile",
    "issuer",
    "parent",
];
/// Those that belong to one provider. While the session speaks another dialect, they wait in [`DORMANT`].
const OF_DIALECT: [&str; 3] = ["extra", "profile", "issuer"];
const DORMANT: &str = "dormant";
/// Those that `prepare` may override.
pub const OVERRIDES: &[&str] = &["dialect", "model", "window", "maxOutput", "extra"];

/// One object with every setting that is in force.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct StoredSettings(pub Json);

/// What a declared tool says about running it.
#[derive(Debug, Clone, Copy)]
pub struct ToolRules {
    pub gate: Decision,
    pub repeatable: bool,
    pub timeout_ms: Option<u32>,
}

impl ToolRules {
    fn read(tool: &Json) -> Result<Self> {
        let gate = match args::word(tool, "policy", Decision::WORDS, Decision::from_json)? {
            Some(Decision::Allow) | None if args::is_set(tool, "needsApproval")? => Decision::Ask,
            policy => policy.unwrap_or(Decision::Allow),
        };
        Ok(Self {
            gate,
            repeatable: args::is_set(tool, "repeatable")?,
            timeout_ms: args::milliseconds(tool, "timeoutMs")?,
        })
    }
}

/// Checks settings as a caller gives them, and gives them in the form that is recorded.
pub fn validate(given: &Json) -> Result<Json> {
    if !(given.is_object() || given.is_null()) {
        return Err(args::wrong("settings", "an object", given));
    }
    args::only(given, "setting", NAMES)?;
    args::within_message_limit("The settings", given)?;
    args::word(given, "dialect", Dialect::WORDS, Dialect::from_json)?;
    args::positive(given, "window")?;
    args::positive(given, "maxOutput")?;
    args::flag(given, "recall")?;
    let [model, issuer, system, tools, extra, compaction, profile, parent] =
        given.fields(["model", "issuer", "system", "tools", "extra", "compaction", "profile", "parent"]);
    for (name, value, expected, holds) in [
        ("model", &model, "a name", !model.text().trim().is_empty()),
        ("issuer", &issuer, "a name", !issuer.text().trim().is_empty()),
        (
            "system",
            &system,
            "text, or the dialect's own blocks",
            system.is_string() || system.is_array() || system.is_object(),
        ),
        ("tools", &tools, "a list", tools.is_array()),
        ("extra", &extra, "an object", extra.is_object()),
        ("compaction", &compaction, "false or an object", compaction.is_object() || compaction.as_bool().is_some()),
        ("profile", &profile, "an object", profile.is_object()),
    ] {
        if !(holds || value.is_null()) {
            return Err(args::wrong(name, expected, value));
        }
    }
    validate_tools(&tools)?;
    compaction::Options::parse(&compaction)?;
    Ok(if parent.is_null() { given.clone() } else { given.with("parent", &Address::parse(&parent)?) })
}

fn validate_tools(tools: &Json) -> Result<()> {
    let mut names = Vec::new();
    for tool in tools.items().filter(|tool| tool.get("native").is_null()) {
        let name = tool.get("name").as_string().filter(|name| !name.is_empty());
        let name =
            name.ok_or_else(|| args::wrong("tools[]", "{ name, description, parameters } or { native }", &tool))?;
        args::no_misspelling(&tool)?;
        ToolRules::read(&tool)?;
        if names.contains(&name) {
            return Err(Error::invalid_argument(format!(
                "Two tools are named {name}. Rename one.",
                name = name.to_json()
            )));
        }
        names.push(name);
    }
    Ok(())
}

impl StoredSettings {
    pub fn get(&self, name: &str) -> Json {
        self.0.get(name)
    }

    /// As a caller sees them, and may pass them again.
    pub fn in_force(&self) -> Json {
        self.0.retain(|name| name != DORMANT)
    }

    pub fn dialect(&self) -> Option<Dialect> {
        Dialect::from_json(&self.get("dialect"))
    }

    pub fn required_dialect(&self) -> Result<Dialect> {
        self.dialect().ok_or_else(|| missing("dialect"))
    }

    /// The declared tools, then those that `recall` adds.
    fn tools(&self) -> Json {
        let tools = self.get("tools");
        if self.get("recall").is_true() { recall::tools::added_to(&tools) } else { tools }
    }

    /// Whether the engine runs the tool with that name itself.
    pub fn is_recall_tool(&self, name: &str) -> bool {
        self.tool(name).is_some() && !self.get("tools").items().any(|tool| is_named(&tool, name))
    }

    /// The rules of the declared tool with that name.
    pub fn tool(&self, name: &str) -> Option<ToolRules> {
        ToolRules::read(&self.tools().items().find(|tool| is_named(tool, name))?).ok()
    }

    /// The fields that `given` changes, with `null` for those that must not outlive the change.
    fn changes(&self, given: &Json) -> Json {
        let differing = given.entries().filter(|(name, value)| self.get(name) != *value);
        let mut changed = differing.fold(Object::new(), |changed, (name, value)| changed.field(&name, &value)).json();
        let mut imply = |name: &str, value: Json| {
            if self.get(name) != value && !given.has(name) {
                changed = changed.with(name, &value);
            }
        };
        let [dialect, model] = given.fields(["dialect", "model"]);
        let dialect = Dialect::from_json(&dialect).or(self.dialect());
        if let Some((old, new)) = self.dialect().zip(dialect).filter(|(old, new)| old != new) {
            // One provider refuses another's parameters.
            let (dormant, left) = (self.get(DORMANT), self.0.retain(|name| OF_DIALECT.contains(&name)));
            for name in OF_DIALECT {
                imply(name, dormant.get(new.as_str()).get(name));
            }
            let mut dormant = dormant.retain(|name| name != new.as_str());
            if left.raw() != "{}" {
                dormant = dormant.with(old.as_str(), &left);
            }
            imply(DORMANT, if dormant.raw() == "{}" { Json::NULL } else { dormant });
        }
        if let (Some(dialect), Some(model)) = (dialect, model.as_str().filter(|model| !self.get("model").is(model)))
            && let Ok(profile) = Profile::of(dialect, &model, &Json::NULL)
        {
            // A limit chosen for the last model stays, unless the new one cannot honour it.
            for (name, limit) in [("window", profile.window), ("maxOutput", profile.output_max)] {
                if limit.is_some() && self.get(name).as_u64() > limit {
                    imply(name, Json::NULL);
                }
            }
        }
        changed
    }

    /// These settings once `given` applies, and the entry that records that, if anything changes.
    pub fn apply(&self, given: &Json) -> Result<(Self, Option<Kind>)> {
        let changed = if given.is_null() { Json::NULL } else { self.changes(given) };
        if changed.entries().next().is_none() {
            return Ok((self.clone(), None));
        }
        let merged = changed.entries().fold(self.0.clone(), |merged, (name, value)| merged.with(&name, &value));
        let merged = Self(merged.retain(|name| !merged.get(name).is_null()));
        merged.profile().transpose()?;
        let differs_at = ["tools", "system", "dialect", "model"]
            .into_iter()
            .find_map(|name| first_difference(name.into(), &self.get(name), &merged.get(name)));
        Ok((merged, Some(Kind::Settings { changed, differs_at: differs_at.filter(|_| self.dialect().is_some()) })))
    }

    fn profile(&self) -> Option<Result<Profile>> {
        Some(Profile::of(self.dialect()?, &self.get("model").as_str()?, &self.get("profile")))
    }

    /// Where requests go. Its profile has a window.
    pub fn target(&self) -> Result<Target> {
        let dialect = self.required_dialect()?;
        let mut profile = self.profile().ok_or_else(|| missing("model"))??;
        let [model, window, max_output, system, extra, issuer] =
            self.0.fields(["model", "window", "maxOutput", "system", "extra", "issuer"]);
        profile.window = window.as_u64().or(profile.window);
        if profile.window.is_none() {
            let message =
                format!("The window of the model {} is not known. Pass `window`, in tokens.", model.to_json());
            return Err(Error::new(Code::UnknownModel, message));
        }
        profile.issuer = issuer.as_string().unwrap_or(profile.issuer);
        Ok(Target {
            dialect,
            model: model.text().into(),
            profile,
            max_output: max_output.as_u64(),
            system,
            tools: self.tools(),
            extra,
        })
    }
}

fn is_named(tool: &Json, name: &str) -> bool {
    tool.get("name").is(name) || tool.get("native").get("name").is(name)
}

fn missing(name: &str) -> Error {
    Error::new(Code::MissingSettings, format!("The session has no {name} yet. Pass `{name}` when you open it."))
}

/// A path such as `tools[1].description`.
fn first_difference(path: String, old: &Json, new: &Json) -> Option<String> {
    if old == new {
        return None;
    }
    let deeper = if old.is_array() && new.is_array() {
        let mut pairs = old.items().zip(new.items()).enumerate();
        let within = pairs.find_map(|(at, (old, new))| first_difference(format!("{path}[{at}]"), &old, &new));
        within.or(Some(format!("{path}[{}]", old.items().zip(new.items()).count())))
    } else {
        let mut shared = new.entries().filter(|_| old.is_object());
        shared.find_map(|(name, value)| first_difference(format!("{path}.{name}"), &old.get(&name), &value))
    };
    deeper.or(Some(path))
}
