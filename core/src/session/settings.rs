//! The settings that a session has recorded: how a change is checked and applied, and the target that they describe.

use serde::Deserialize;

use super::recall;
use crate::error::{Code, Error, Result};
use crate::json::{Json, Object, ToJson, Verbatim, mismatch};
use crate::log::entry::Kind;
use crate::model::catalog::{Catalog, Prices};
use crate::model::check;
use crate::model::dialect::Dialect;
use crate::model::message::Call;
use crate::model::settings::{Decision, Settings, Tool, call_name};
use crate::provider::envelope::{Envelope, in_known_order};
use crate::provider::profile::Profile;
use crate::provider::{self, Target};
use crate::request::compaction::Options;

/// The settings that belong to one provider. While the session uses another dialect, they are kept under [`DORMANT`].
const OF_DIALECT: [&str; 3] = ["extra", "profile", "issuer"];
const DORMANT: &str = "dormant";

/// One object with every setting that is in force, each as the text that it was given in. That text goes into
/// requests, and what an import or a later release recorded need not be valid [`Settings`]. The catalog says what
/// they imply.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct StoredSettings(pub Json, pub Catalog);

/// What a declared tool says about running it.
#[derive(Debug, Clone, Copy)]
pub struct ToolRules {
    pub gate: Decision,
    pub repeatable: bool,
    pub timeout_ms: Option<u32>,
}

impl ToolRules {
    fn read(tool: &Json) -> Result<Self> {
        /// The fields of a [`Tool`] that matter here, so that a call does not copy its tool's description.
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Declared {
            policy: Option<Decision>,
            #[serde(default)]
            needs_approval: bool,
            #[serde(default)]
            repeatable: bool,
            timeout_ms: Option<u64>,
        }
        let Declared { policy, needs_approval, repeatable, timeout_ms } = tool.decode()?;
        let gate = match policy.unwrap_or(Decision::Allow) {
            Decision::Allow if needs_approval => Decision::Ask,
            policy => policy,
        };
        Ok(Self { gate, repeatable, timeout_ms: check::timeout("timeoutMs", timeout_ms)? })
    }
}

/// Makes the checks that the type cannot, and gives the settings in the form that is recorded.
pub fn checked(Verbatim { json, value: settings }: &Verbatim<Settings>) -> Result<Json> {
    check::within_message_limit("The settings", json)?;
    check::positive("window", settings.window.value().copied())?;
    check::positive("maxOutput", settings.max_output.value().copied())?;
    let is_name = |name: &String| !name.trim().is_empty();
    let is_prompt = |system: &Json| system.is_string() || system.is_array() || system.is_object();
    for (name, expected, is_valid) in [
        ("model", "a name", settings.model.as_ref().is_none_or(is_name)),
        ("issuer", "a name", settings.issuer.value().is_none_or(is_name)),
        ("system", "text, or the dialect's own blocks", settings.system.value().is_none_or(is_prompt)),
        ("extra", "an object", settings.extra.value().is_none_or(Json::is_object)),
    ] {
        if !is_valid {
            return Err(mismatch(name, expected, &json.get(name)));
        }
    }
    if let Some(tools) = settings.tools.value() {
        check_tools(tools, &json.get("tools"))?;
    }
    if settings.profile.value().is_some() {
        Profile::check_overrides(&json.get("profile"))?;
    }
    if settings.prices.value().is_some_and(|prices| prices.values().any(Prices::has_negative)) {
        return Err(mismatch("prices", "zero or more", &json.get("prices")));
    }
    Options::new(settings.compaction.value().cloned(), false)?;
    match settings.parent.value() {
        Some(parent) => Ok(json.with("parent", &parent.checked()?)),
        None => Ok(json.clone()),
    }
}

fn check_tools(tools: &[Tool], json: &Json) -> Result<()> {
    let mut names = Vec::new();
    for (tool, json) in tools.iter().zip(json.items()) {
        check::timeout("timeoutMs", tool.timeout_ms)?;
        if tool.native.is_some() {
            continue;
        }
        let Some(name) = tool.name.as_ref().filter(|name| !name.is_empty()) else {
            return Err(mismatch("tools[]", "{ name, description, parameters } or { native }", &json));
        };
        if names.contains(&name) {
            return Err(Error::invalid_argument(format!("Two tools are named {}. Rename one.", name.to_json())));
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

    pub fn compaction(&self) -> Result<Options> {
        Options::new(self.get("compaction").decode()?, self.get("recall").is_true())
    }

    pub fn allows_trials(&self) -> bool {
        self.get("trials").as_bool() != Some(false)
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

    /// The name under which the tool for this call is declared: its own, or that of its namespace or toolset.
    /// `None` for a member of one that is not declared. `dialect` is the call's.
    pub fn declared_name(&self, dialect: Dialect, call: &Call) -> Option<String> {
        let Some(route) = call.route.as_ref().filter(|route| route.namespace.is_some() || route.toolset.is_some())
        else {
            return Some(call.name.clone());
        };
        let tools = self.get("tools");
        let group = tools.items().find(|tool| provider::of(dialect).declares_group(&tool.get("native"), route));
        let name = group.map(|tool| call_name(&tool.get("name"), &tool.get("native")).text().into_owned());
        // OpenAI gives a function that stands alone one of these namespaces, once a search has loaded it.
        let stands_alone = route.namespace.as_ref().is_some_and(|own| *own == call.name || own == "functions");
        name.or_else(|| stands_alone.then(|| call.name.clone()))
    }

    /// The rules of the declared tool with that name. If a provider's tool and the caller's share it, the stricter.
    pub fn tool(&self, name: &str) -> Option<ToolRules> {
        let tools = self.tools();
        let named = tools.items().filter(|tool| is_named(tool, name));
        named.filter_map(|tool| ToolRules::read(&tool).ok()).max_by_key(|rules| rules.gate as u8)
    }

    /// The fields that `given` changes, with `null` for those that must not outlive the change.
    fn changes(&self, given: &Json) -> Json {
        let differing = given.entries().filter_map(|(name, value)| {
            let own = self.get(&name);
            let value = if name == "tools" { in_known_order(&own, &value) } else { value };
            (own != value).then_some((name, value))
        });
        let mut changed = differing.fold(Object::new(), |changed, (name, value)| changed.field(&name, &value)).json();
        let imply = |changed: &mut Json, name: &str, value: Json| {
            if self.get(name) != value && !given.has(name) {
                *changed = changed.with(name, &value);
            }
        };
        let [dialect, model] = given.fields(["dialect", "model"]);
        let dialect = Dialect::from_json(&dialect).or(self.dialect());
        let mut extra_is_for = self.get("model");
        if let Some((old, new)) = self.dialect().zip(dialect).filter(|(old, new)| old != new) {
            // One provider refuses another's parameters.
            let is_left =
                |name: &str| OF_DIALECT.contains(&name) || (name == "model" && names_model(&self.get("extra")));
            let (dormant, left) = (self.get(DORMANT), self.0.retain(is_left));
            extra_is_for = dormant.get(new.as_str()).get("model");
            for name in OF_DIALECT {
                imply(&mut changed, name, dormant.get(new.as_str()).get(name));
            }
            let mut dormant = dormant.retain(|name| name != new.as_str());
            if left.raw() != "{}" {
                dormant = dormant.with(old.as_str(), &left);
            }
            imply(&mut changed, DORMANT, if dormant.raw() == "{}" { Json::NULL } else { dormant });
        }
        let extra = if changed.has("extra") { &changed } else { &self.0 }.get("extra");
        let is_for_another = extra_is_for.is_string() && !model.clone().or(self.get("model")).is(&extra_is_for.text());
        if is_for_another && names_model(&extra) && !given.has("extra") {
            // Or else requests would still go to the last model.
            changed = changed.with("extra", &extra.retain(|name| !Target::MODEL_FIELDS.contains(&name)));
        }
        // The host decides whether a listed window holds.
        let host = if changed.has("profile") { &changed } else { &self.0 }.get("profile").retain(|key| key == "host");
        if let (Some(dialect), Some(model)) = (dialect, model.as_str().filter(|model| !self.get("model").is(model)))
            && let Ok(profile) = Profile::of(&self.1, dialect, &model, &host)
        {
            // A limit chosen for the last model stays, unless the new one cannot honour it.
            for (name, limit) in [("window", profile.window), ("maxOutput", profile.output_max)] {
                if limit.is_some() && self.get(name).as_u64() > limit {
                    imply(&mut changed, name, Json::NULL);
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
        let merged = Self(merged.retain(|name| !merged.get(name).is_null()), self.1.clone());
        merged.profile().transpose()?;
        let differs_at = ["tools", "system", "dialect", "model"]
            .into_iter()
            .find_map(|name| first_difference(name.into(), &self.get(name), &merged.get(name)));
        let changes_prompt = || changed.has("extra") && self.prompt_hashes() != merged.prompt_hashes();
        let differs_at = differs_at.or_else(|| changes_prompt().then(|| "extra".into()));
        Ok((merged, Some(Kind::Settings { changed, differs_at: differs_at.filter(|_| self.dialect().is_some()) })))
    }

    /// Of the system prompt and the tools as they are sent, which `extra` can change too.
    fn prompt_hashes(&self) -> Option<[u64; 2]> {
        let envelope = Envelope::of(&self.target().ok()?, &[]).ok()?;
        Some([envelope.system_hash, envelope.tools_hash])
    }

    /// Fails as any request would, whatever the history.
    pub fn check_usable(&self) -> Result<()> {
        Envelope::of(&self.target()?, &[]).map(drop)
    }

    fn profile(&self) -> Option<Result<Profile>> {
        Some(Profile::of(&self.1, self.dialect()?, &self.get("model").as_str()?, &self.get("profile")))
    }

    /// Where requests go. Its profile has a window.
    pub fn target(&self) -> Result<Target> {
        let dialect = self.required_dialect()?;
        let mut profile = self.profile().ok_or_else(|| missing("model"))??;
        let [model, window, max_output, system, extra, issuer] =
            self.0.fields(["model", "window", "maxOutput", "system", "extra", "issuer"]);
        if let Some(window) = window.as_u64() {
            (profile.window, profile.stand_in) = (Some(window), None);
        }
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
            catalog: self.1.clone(),
        })
    }
}

fn names_model(extra: &Json) -> bool {
    extra.fields(Target::MODEL_FIELDS).iter().any(Json::is_string)
}

fn is_named(tool: &Json, name: &str) -> bool {
    let [own, native] = tool.fields(["name", "native"]);
    // One tool of Gemini's declares several functions.
    let functions = native.first_of(&["functionDeclarations", "function_declarations"]);
    call_name(&own, &native).is(name) || functions.items().any(|function| function.get("name").is(name))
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
