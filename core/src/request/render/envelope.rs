//! All of a request but its messages: the system prompt, tools, limits and `extra`, as SDK parameters and as a body.

use std::fmt::Write;
use std::rc::Rc;

use xxhash_rust::xxh3::xxh3_64;

use super::markers::{self, Fixed};
use super::repair::{self, Repair};
use super::{Target, betas, tools};
use crate::json::{Json, Object};
use crate::model::dialect::Dialect;
use crate::model::error::{Error, Result};
use crate::model::item::Item;
use crate::model::message::Role;
use crate::model::request::Piece;
use crate::provider::dialect;
use crate::provider::profile::{Family, SystemMessages};

/// Anthropic requires a limit. Its SDK refuses a much higher one unless the response is streamed.
const OUTPUT_TOKENS_DEFAULT: u64 = 8192;
/// No model caches fewer than 512 tokens.
const CACHED_BYTES_MIN: usize = 2048;
/// The fields of Gemini's `config` that lie at the top of the body, and those that only the SDK reads. The others
/// make up `generationConfig`.
const GEMINI_TOP: [&str; 8] = [
    "systemInstruction",
    "tools",
    "toolConfig",
    "safetySettings",
    "cachedContent",
    "labels",
    "serviceTier",
    "modelArmorConfig",
];
const GEMINI_SDK_ONLY: [&str; 3] = ["httpOptions", "abortSignal", "automaticFunctionCalling"];

#[derive(Debug)]
pub struct Envelope {
    /// Both are objects without the messages, left open for more fields.
    pub params: Piece,
    pub body: Piece,
    /// The system prompt, where the dialect has no field for it.
    pub system_message: Option<(Role, Json)>,
    pub system_hash: u64,
    pub tools_hash: u64,
    pub markers: Fixed,
    pub betas: Vec<String>,
    pub path: String,
    pub repairs: Vec<Repair>,
}

impl Envelope {
    /// `hoisted` are system messages that follow the system prompt of the settings.
    pub fn of(target: &Target, hoisted: &[Rc<Item>]) -> Result<Self> {
        let dialect = target.dialect;
        let mut repairs: Vec<_> = hoisted.iter().map(|item| repair::SYSTEM_HOISTED.at(item.seq, dialect)).collect();
        let system = system_prompt(target, hoisted);
        let tools = tools::declare(dialect, &target.tools, &mut repairs)?;
        let (system, system_message) = match target.profile.system_messages {
            _ if system.is_null() || dialect != Dialect::OpenAiChat => (system, None),
            SystemMessages::Never => {
                (Json::NULL, Some((Role::User, Object::new().field("role", "user").field("content", &system).json())))
            }
            _ => (
                Json::NULL,
                Some((Role::System, Object::new().field("role", "system").field("content", &system).json())),
            ),
        };
        let mut params = merge(&own_params(target, system, tools), &extra(target)?);
        if let Some(mended) = params.mend_surrogates() {
            repairs.push(repair::SURROGATE.at(0, dialect));
            params = mended;
        }
        let holder = if dialect == Dialect::Gemini { params.get("config") } else { params.clone() };
        let system =
            system_message.as_ref().map_or_else(|| holder.get(system_key(dialect)), |(_, message)| message.clone());
        let [system_hash, tools_hash] = [system, holder.get("tools")].map(|json| xxh3_64(json.raw().as_bytes()));
        let (mut markers, mut betas) = (Fixed::default(), Vec::new());
        if dialect == Dialect::Anthropic {
            (params, markers) = mark(params, target.profile.cache_markers, &mut repairs);
            betas = betas::listed(&params)?;
        }
        let body = match dialect {
            Dialect::Anthropic => params.retain(|key| key != "betas"),
            Dialect::Gemini => gemini_body(&holder),
            _ => params.clone(),
        };
        let (params, body) = (left_open(&params), left_open(&body));
        Ok(Self { params, body, system_message, system_hash, tools_hash, markers, betas, path: path(target), repairs })
    }
}

fn left_open(object: &Json) -> Piece {
    let open = object.raw().strip_suffix('}').unwrap_or("{");
    Piece::new([open, if open.len() > 1 { "," } else { "" }].concat())
}

fn system_key(dialect: Dialect) -> &'static str {
    match dialect {
        Dialect::Anthropic | Dialect::OpenAiChat => "system",
        Dialect::OpenAiResponses | Dialect::AiSdk => "instructions",
        Dialect::Gemini => "systemInstruction",
    }
}

/// The words of a system prompt in any dialect's form.
fn system_texts(system: &Json) -> Vec<String> {
    if system.is_array() {
        return system.items().flat_map(|block| system_texts(&block)).collect::<Vec<_>>();
    }
    if system.is_object() {
        return system.fields(["text", "parts", "content"]).iter().flat_map(system_texts).collect::<Vec<_>>();
    }
    system.as_string().filter(|_| !super::is_blank(system)).into_iter().collect()
}

/// The system prompt in the target's form: as it was given, if that is the target's own.
fn system_prompt(target: &Target, hoisted: &[Rc<Item>]) -> Json {
    let system = &target.system;
    let added = hoisted.iter().flat_map(|item| system_texts(&Json::of(&item.message.text())));
    let texts: Vec<_> = system_texts(system).into_iter().chain(added).collect();
    let is_text_block = |block: Json| block.get("type").is("text") && !super::is_blank(&block.get("text"));
    let are_text_blocks = system.is_array() && system.items().all(is_text_block);
    let is_own = match target.dialect {
        Dialect::Anthropic => are_text_blocks,
        Dialect::OpenAiChat => are_text_blocks && !markers::may_hold_marker(system),
        Dialect::OpenAiResponses => false,
        Dialect::Gemini => system.get("parts").is_array(),
        Dialect::AiSdk => {
            system.get("role").is("system") || system.items().any(|message| message.get("role").is("system"))
        }
    };
    match target.dialect {
        _ if texts.is_empty() => Json::NULL,
        _ if is_own && hoisted.is_empty() => system.clone(),
        Dialect::Gemini => {
            dialect::text_message(Dialect::Gemini, Role::User, &texts.join("\n\n")).raw.retain(|key| key == "parts")
        }
        // The string itself, so that a lone surrogate in it is reported.
        _ if system.is_string() && hoisted.is_empty() => system.clone(),
        _ => Json::of(&texts.join("\n\n")),
    }
}

impl Target {
    /// The tokens of the window that are kept for the response: the request's limit, or a default where it has none.
    pub fn output_reserve(&self) -> u64 {
        let keys = ["max_tokens", "max_completion_tokens", "max_output_tokens", "maxOutputTokens"];
        let nested = self.extra.get("generationConfig").get("maxOutputTokens").as_u64();
        let stated = self.extra.fields(keys).iter().find_map(Json::as_u64).or(nested).or(self.max_output);
        stated.unwrap_or_else(|| {
            let thinking = self.extra.get("thinking").get("budget_tokens").as_u64().unwrap_or(0);
            let answer = self.profile.window.map_or(u64::MAX, |window| window / 4).clamp(1, OUTPUT_TOKENS_DEFAULT);
            thinking.saturating_add(answer).min(self.profile.output_max.unwrap_or(u64::MAX))
        })
    }
}

fn own_params(target: &Target, system: Json, tools: Json) -> Json {
    let (dialect, extra) = (target.dialect, &target.extra);
    let (output_key, output) = match dialect {
        Dialect::Anthropic => ("max_tokens", Some(target.output_reserve())),
        Dialect::OpenAiChat => {
            // OpenAI's reasoning models refuse the older name, and many other hosts know no other.
            let is_set = extra.fields(["max_tokens", "max_completion_tokens"]).iter().any(|limit| !limit.is_null());
            let key = if target.profile.family == Family::Gpt { "max_completion_tokens" } else { "max_tokens" };
            (key, target.max_output.filter(|_| !is_set))
        }
        Dialect::OpenAiResponses => ("max_output_tokens", target.max_output),
        Dialect::Gemini | Dialect::AiSdk => ("maxOutputTokens", target.max_output),
    };
    let mut own = Object::new()
        .optional(output_key, &output)
        .optional(system_key(dialect), &system.present())
        .optional("tools", &tools.present());
    // Without this a stream reports no usage. Mistral always does, and refuses the field.
    if dialect == Dialect::OpenAiChat && extra.get("stream").is_true() && target.profile.family != Family::Mistral {
        own = own.field("stream_options", &Object::new().field("include_usage", &true));
    }
    let model = Object::new().field("model", &target.model);
    match dialect {
        Dialect::AiSdk => own,
        Dialect::Gemini => model.field("config", &own),
        _ => model.spread(&own.json()),
    }
    .json()
}

/// `extra` in the shape of the SDK's parameters. For Gemini it may also be given in the shape of the body.
fn extra(target: &Target) -> Result<Json> {
    let (extra, key) = (&target.extra, target.dialect.messages_key());
    if !extra.is_null() && !extra.is_object() {
        return Err(Error::invalid_argument("extra must be an object, such as { temperature: 0 }."));
    }
    if extra.entries().any(|(name, _)| name == key) {
        return Err(Error::invalid_argument(format!(
            "extra cannot set {key}. Append messages to the session instead."
        )));
    }
    if target.dialect != Dialect::Gemini {
        return Ok(extra.clone());
    }
    let loose = extra.retain(|key| !matches!(key, "model" | "config" | "generationConfig" | "stream"));
    let config = extra.fields(["generationConfig", "config"]).iter().fold(loose, |config, more| merge(&config, more));
    Ok(extra.retain(|key| key == "model").with("config", &config))
}

/// Objects are merged field by field and lists of tools are joined. `null` removes a field, and all else replaces it.
fn merge(base: &Json, extra: &Json) -> Json {
    extra.entries().fold(base.clone(), |base, (key, value)| match base.get(&key) {
        _ if value.is_null() => base.retain(|own| own != key),
        own if own.is_object() && value.is_object() => base.with(&key, &merge(&own, &value)),
        own if key == "tools" && own.is_array() && value.is_array() => {
            base.with(&key, &own.items().chain(value.items()).collect::<Vec<_>>())
        }
        _ => base.with(&key, &value),
    })
}

fn gemini_body(config: &Json) -> Json {
    let mut body = config.retain(|key| GEMINI_TOP.contains(&key));
    if let Some(text) = body.get("systemInstruction").present().filter(Json::is_string) {
        body = body.with("systemInstruction", &Object::new().field("parts", &[Object::new().field("text", &text)]));
    }
    let generation = config.retain(|key| !GEMINI_TOP.contains(&key) && !GEMINI_SDK_ONLY.contains(&key));
    if generation.entries().next().is_some() { body.with("generationConfig", &generation) } else { body }
}

/// Counts the user's markers, and if there is none marks the end of the fixed part, which outlives every compaction.
fn mark(mut params: Json, adds: bool, repairs: &mut Vec<Repair>) -> (Json, Fixed) {
    let is_automatic = params.get(markers::KEY).is_object();
    let mut fixed = Fixed { count: usize::from(is_automatic), has_short: false, is_automatic };
    for key in ["tools", "system"] {
        let blocks = params.get(key);
        if blocks.is_array() && markers::may_hold_marker(&blocks) {
            let kept: Vec<_> =
                blocks.items().map(|block| markers::filter(&block, &mut |marker| fixed.admits(marker))).collect();
            if Json::of(&kept) != blocks {
                repairs.push(repair::CACHE_MARKER.at(0, Dialect::Anthropic));
                params = params.with(key, &kept);
            }
        }
    }
    let [tools, system] = params.fields(["tools", "system"]);
    if !adds || fixed.count > 0 || tools.raw().len() + system.raw().len() < CACHED_BYTES_MIN {
        return (params, fixed);
    }
    let (key, mut blocks): (_, Vec<_>) = match system {
        system if system.is_string() => {
            ("system", vec![Object::new().field("type", "text").field("text", &system).json()])
        }
        system if system.is_array() => ("system", system.items().collect::<Vec<_>>()),
        _ => ("tools", tools.items().collect::<Vec<_>>()),
    };
    let Some(last) = blocks.iter_mut().rfind(|block| !block.get("defer_loading").is_true()) else {
        return (params, fixed);
    };
    *last = last.with(markers::KEY, &markers::MARKER);
    (params.with(key, &blocks), Fixed { count: 1, has_short: true, is_automatic })
}

fn path(target: &Target) -> String {
    match target.dialect {
        Dialect::Anthropic => "/v1/messages".into(),
        Dialect::OpenAiChat => "/v1/chat/completions".into(),
        Dialect::OpenAiResponses => "/v1/responses".into(),
        Dialect::AiSdk => String::new(),
        Dialect::Gemini => {
            let mut path = String::from("/v1beta/models/");
            for byte in target.model.strip_prefix("models/").unwrap_or(&target.model).bytes() {
                if byte.is_ascii_alphanumeric() || b"-._".contains(&byte) {
                    path.push(char::from(byte));
                } else {
                    // Writing to a string cannot fail.
                    let _ = write!(path, "%{byte:02X}");
                }
            }
            path + if target.extra.get("stream").is_true() {
                ":streamGenerateContent?alt=sse"
            } else {
                ":generateContent"
            }
        }
    }
}
