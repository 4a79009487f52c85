//! The neutral model: what a message of any dialect means.
//!
//! Every string is a [`Json`] view of the stored text, so parsing copies nothing and translating re-encodes nothing.

use std::borrow::Cow;

use crate::json::Json;
use crate::model::dialect::Dialect;
use crate::model::word::words;

words! {
    /// Who a message is from, in any dialect.
    pub enum Role {
        /// The harness's instructions.
        System = "system",
        /// The user.
        User = "user",
        /// The model.
        Assistant = "assistant",
        /// Holds results and no words of the user's, whatever role its dialect gives it.
        Tool = "tool",
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Message {
    pub dialect: Dialect,
    /// The message as its dialect writes it. In a dialect of items, a whole response is the list of its items.
    pub raw: Json,
    pub role: Role,
    pub parts: Vec<Part>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Part {
    pub kind: PartKind,
    /// The block, part or item as the message's dialect writes it; `null` where it has none of its own.
    pub raw: Json,
}

#[derive(Debug, Clone, PartialEq)]
pub enum PartKind {
    /// A JSON string.
    Text(Json),
    Media(Media),
    Reasoning(Reasoning),
    /// A call that the harness must answer.
    Call(Call),
    Result(ToolResult),
    /// A summary that the provider wrote: its text, or `null` if it is encrypted.
    Summary(Json),
    /// A provider-run tool or an unknown block, which only its own dialect can read.
    Opaque,
}

#[derive(Debug, Clone)]
pub struct Media {
    /// As declared, such as `image/png`; `image/*` for an image of no declared type, and else empty.
    pub mime: String,
    pub name: Option<String>,
    pub source: MediaSource,
    /// The JSON string that ends with the inline data; `null` if there is none.
    pub written_in: Json,
}

impl PartialEq for Media {
    fn eq(&self, other: &Self) -> bool {
        (&self.mime, &self.name, &self.source) == (&other.mime, &other.name, &other.source)
    }
}

#[derive(Debug, Clone, PartialEq)]
pub enum MediaSource {
    /// Without any `data:` prefix. Once stored, a blob's marker stands here.
    Base64(String),
    Url(String),
    /// A file that only the issuing provider can resolve.
    FileId(String),
}

#[derive(Debug, Clone, PartialEq)]
pub struct Reasoning {
    /// A JSON string, or `null`.
    pub text: Json,
    /// The signature or encrypted content, or `null`.
    pub seal: Json,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Call {
    /// Empty where the dialect gives none.
    pub id: String,
    pub name: String,
    /// The arguments as a value. Free text, and arguments that do not parse, are a JSON string.
    pub input: Json,
    /// False if the arguments should be JSON and are not.
    pub parses: bool,
    /// Most calls have none.
    pub route: Option<Box<Route>>,
}

/// Where a call belongs besides its tool's name, and how it is answered.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Route {
    pub namespace: Option<String>,
    pub toolset: Option<String>,
    /// The provider's account of the program that made the call.
    pub caller: Option<Json>,
    /// The model goes on without its result, which may come in any later step.
    pub is_async: bool,
}

impl Call {
    pub fn routed(self, route: Route) -> Self {
        Self { route: (route != Route::default()).then(|| Box::new(route)), ..self }
    }

    pub fn is_async(&self) -> bool {
        self.route.as_ref().is_some_and(|route| route.is_async)
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct ToolResult {
    /// Empty where the dialect gives none; the result then pairs by `name`.
    pub call_id: String,
    pub name: Option<String>,
    /// Text, media and opaque parts. A structured result is its JSON, as text.
    pub content: Vec<Part>,
    pub is_error: bool,
}

impl Part {
    /// A part that no dialect has written yet.
    pub fn new(kind: PartKind) -> Self {
        Self { kind, raw: Json::NULL }
    }

    pub fn text(text: &str) -> Self {
        Self::new(PartKind::Text(Json::of(text)))
    }

    pub fn is_reasoning(&self) -> bool {
        matches!(self.kind, PartKind::Reasoning(_))
    }

    pub fn is_call(&self) -> bool {
        matches!(self.kind, PartKind::Call(_))
    }

    pub fn is_result(&self) -> bool {
        matches!(self.kind, PartKind::Result(_))
    }

    pub fn media(&self) -> Option<&Media> {
        match &self.kind {
            PartKind::Media(media) => Some(media),
            _ => None,
        }
    }
}

impl Media {
    pub fn is_image(&self) -> bool {
        self.mime.starts_with("image/")
    }
}

impl Message {
    /// Each call with its position among the parts.
    pub fn calls(&self) -> impl Iterator<Item = (usize, &Call)> {
        self.parts.iter().enumerate().filter_map(|(position, part)| match &part.kind {
            PartKind::Call(call) => Some((position, call)),
            _ => None,
        })
    }

    /// Each result with its position among the parts.
    pub fn results(&self) -> impl Iterator<Item = (usize, &ToolResult)> {
        self.parts.iter().enumerate().filter_map(|(position, part)| match &part.kind {
            PartKind::Result(result) => Some((position, result)),
            _ => None,
        })
    }

    /// All media, that inside results included.
    pub fn media(&self) -> impl Iterator<Item = &Media> {
        let nested = self.results().flat_map(|(_, result)| &result.content);
        self.parts.iter().chain(nested).filter_map(Part::media)
    }

    /// The message's own words, without reasoning, calls or results.
    pub fn text(&self) -> String {
        // A model's text parts are pieces of one text, split at citations; a user's are separate paragraphs.
        join_text(&self.parts, if self.role == Role::Assistant { "" } else { "\n" })
    }
}

impl ToolResult {
    pub fn text(&self) -> String {
        join_text(&self.content, "\n")
    }

    /// Whether it may answer the call with that id and tool. Where either has no id, the tool's name decides.
    pub(crate) fn names(&self, id: &str, tool: &str) -> bool {
        match &self.name {
            Some(name) if self.call_id.is_empty() || id.is_empty() => name == tool,
            _ => self.call_id == id,
        }
    }
}

pub fn join_text(parts: &[Part], separator: &str) -> String {
    let texts = parts.iter().filter_map(|part| match &part.kind {
        PartKind::Text(text) => Some(text.text()),
        _ => None,
    });
    // A lone text, which may be megabytes, is moved and not copied.
    texts.map(Cow::into_owned).reduce(|all, next| all + separator + &next).unwrap_or_default()
}
