//! All of a request but its messages: the system prompt, tools, limits and `extra`, as SDK parameters and as a body.

mod breakpoints;
mod finish;
mod native;
mod order;
mod schema;
mod system;
mod tools;

use std::rc::Rc;

use xxhash_rust::xxh3::xxh3_64;

pub use breakpoints::Breakpoints;
pub use finish::{Features, Finish, Layout, RenderedMessage, Unfinished};
pub use order::in_known_order;
pub use system::SystemText;
pub(super) use system::is_text_blocks;
pub use tools::{Declaration, sized_as, undeclared_tool};

use super::Target;
use super::dialect::Claim;
use super::history::Fix;
use crate::error::{Error, Result};
use crate::json::{Json, Object};
use crate::model::item::Item;
use crate::model::message::{Part, Role};
use crate::model::repair::Repair;
use crate::model::request::Piece;

#[derive(Clone, Copy, PartialEq)]
pub enum SchemaForm {
    /// JSON Schema.
    Plain,
    /// JSON Schema, under the field `json`.
    Wrapped,
    /// The provider's own kind of schema.
    Own,
}

/// How a dialect writes all of a request but its messages.
pub trait WriteEnvelope {
    fn path(&self, target: &Target) -> String;

    /// Whether a client's request to `path` is of this dialect. Hosts put what they like before its last segments.
    fn is_at(&self, _path: &str) -> bool {
        false
    }

    /// The model that such a path names.
    fn model_in<'a>(&self, _path: &'a str) -> Option<&'a str> {
        None
    }

    /// Whether a stream may begin with the status 200, and then refuse its request.
    fn refuses_in_stream(&self) -> bool {
        false
    }

    /// Where `extra` may say how much the model writes.
    fn output_fields(&self) -> OutputFields {
        OutputFields::USUAL
    }

    /// Whether the system prompt of the settings is in this dialect's own form, and so is sent as it is.
    fn is_own_system(&self, system: &Json) -> bool;

    /// The system prompt for a JSON string.
    fn write_system(&self, text: Json) -> Json {
        text
    }

    /// The system prompt for texts of which the user has marked some, if the target reads cache markers.
    fn write_marked_system(&self, _: &Target, _: &[SystemText]) -> Option<Json> {
        None
    }

    /// The message that carries the system prompt, where the dialect has no field for it.
    fn system_message(&self, _: &Target, _system: &Json) -> Option<(Role, Json)> {
        None
    }

    /// How a function that is written in this dialect holds its schema under `key`.
    fn schema_form(&self, _key: &str) -> SchemaForm {
        SchemaForm::Plain
    }

    /// Whether a function that does not say is strict.
    fn is_strict_by_default(&self) -> bool {
        false
    }

    /// Whether a `native` tool of the settings is written in this dialect.
    fn claims_tool(&self, native: &Json) -> Claim;

    /// Whether the provider refuses a tool whose name does not fit.
    fn checks_tool_names(&self) -> bool {
        true
    }

    /// The value of the request's tools. There is at least one.
    fn write_tools(&self, tools: &[Declaration]) -> Json;

    /// The text that declares a tool in a request that holds calls and has no tools, if the provider needs one.
    fn stand_in_tool(&self) -> Option<&'static str> {
        None
    }

    /// The SDK's parameters without the messages and `extra`.
    fn params(&self, target: &Target, system: Option<Json>, tools: Option<Json>) -> Json;

    /// `extra` in the shape of the SDK's parameters.
    fn shape_extra(&self, extra: &Json) -> Json {
        extra.clone()
    }

    /// Finds the system prompt and the tools in the parameters, where `extra` may have changed them.
    fn system_and_tools(&self, params: &Json) -> [Json; 2];

    /// Makes the HTTP body from the parameters, and may still change those.
    fn complete(&self, _: &Target, params: Json, _: &mut Vec<Repair>) -> Result<Completed> {
        Ok(Completed { body: params.clone(), params, finish: None })
    }

    /// What one message needs of the request as a whole. [`Finish`] is given those of all messages.
    fn features(&self, _message: &Json, _: &[Part]) -> Features {
        0
    }

    /// False if no marker of ours can go on the message, so that [`Finish`] need not search it for each request.
    fn may_bear_marker(&self, _: &Target, _message: &Json) -> bool {
        true
    }

    /// Whether the message may hold a cache marker of the user's. [`Finish`] is told which messages do.
    fn may_hold_marker(&self, _message: &Json) -> bool {
        false
    }
}

/// Paths into `extra`.
pub struct OutputFields {
    /// Each overrides `maxOutput`.
    pub limits: &'static [&'static str],
    /// Each is a number of tokens for thinking, which come on top of the answer's.
    pub budgets: &'static [&'static str],
}

impl OutputFields {
    const USUAL: Self = Self {
        limits: &[
            "max_tokens",
            "max_completion_tokens",
            "max_output_tokens",
            "config.maxOutputTokens",
            "generationConfig.maxOutputTokens",
            "maxOutputTokens",
        ],
        budgets: &["thinking.budget_tokens"],
    };
}

/// Both objects lack the messages.
pub struct Completed {
    pub params: Json,
    pub body: Json,
    pub finish: Option<Box<dyn Finish>>,
}

#[derive(Debug)]
pub struct Envelope {
    /// Both are objects without the messages, left open for more fields.
    pub params: Piece,
    pub body: Piece,
    /// The system prompt, where the dialect has no field for it.
    pub system_message: Option<(Role, Json)>,
    pub system_hash: u64,
    pub tools_hash: u64,
    pub finish: Option<Box<dyn Finish>>,
    pub path: String,
    pub repairs: Vec<Repair>,
}

impl Envelope {
    /// `hoisted` are system messages that follow the system prompt of the settings.
    pub fn of(target: &Target, hoisted: &[Rc<Item>]) -> Result<Self> {
        let (dialect, provider) = (target.dialect, target.provider());
        let mut repairs = Vec::new();
        let system = system::prompt(target, hoisted, &mut repairs);
        let tools = tools::declare(target, &mut repairs)?;
        let system_message = system.as_ref().and_then(|system| provider.system_message(target, system));
        let own = provider.params(target, system.filter(|_| system_message.is_none()), tools);
        check_extra(target)?;
        let mut params = merge(&own, &provider.shape_extra(&target.extra));
        if let Some(mended) = params.mend_surrogates() {
            repairs.push(Fix::Surrogate.at(0, dialect));
            params = mended;
        }
        let [system, tools] = provider.system_and_tools(&params);
        let system = system_message.as_ref().map_or(system, |(_, message)| message.clone());
        let [system_hash, tools_hash] = [system, tools].map(|json| xxh3_64(json.raw().as_bytes()));
        let Completed { params, body, finish } = provider.complete(target, params, &mut repairs)?;
        let (params, body, path) = (left_open(&params), left_open(&body), provider.path(target));
        Ok(Self { params, body, system_message, system_hash, tools_hash, finish, path, repairs })
    }
}

pub fn left_open(object: &Json) -> Piece {
    let open = object.raw().strip_suffix('}').unwrap_or("{");
    Piece::new([open, if open.len() > 1 { "," } else { "" }].concat())
}

/// The text as one segment of a URL's path.
pub(super) fn path_segment(text: &str) -> String {
    let encode = |byte: u8| {
        if byte.is_ascii_alphanumeric() || b"-._".contains(&byte) {
            char::from(byte).into()
        } else {
            format!("%{byte:02X}")
        }
    };
    text.bytes().map(encode).collect()
}

/// The start of the parameters of a dialect that names the model in them.
pub(super) fn with_model(target: &Target) -> Object {
    Object::new().field("model", &target.model)
}

fn check_extra(target: &Target) -> Result<()> {
    let (extra, key) = (&target.extra, target.rules().messages_key);
    if !extra.is_null() && !extra.is_object() {
        return Err(Error::invalid_argument("extra must be an object, such as { temperature: 0 }."));
    }
    if extra.entries().any(|(name, _)| name == key) {
        return Err(Error::invalid_argument(format!(
            "extra cannot set {key}. Append messages to the session instead."
        )));
    }
    Ok(())
}

/// Objects are merged field by field and lists of tools are joined. `null` removes a field, and all else replaces it.
pub(super) fn merge(base: &Json, extra: &Json) -> Json {
    extra.entries().fold(base.clone(), |base, (key, value)| match base.get(&key) {
        _ if value.is_null() => base.retain(|own| own != key),
        own if own.is_object() && value.is_object() => base.with(&key, &merge(&own, &value)),
        own if key == "tools" && own.is_array() && value.is_array() => {
            base.with(&key, &own.items().chain(value.items()).collect::<Vec<_>>())
        }
        _ => base.with(&key, &value),
    })
}
