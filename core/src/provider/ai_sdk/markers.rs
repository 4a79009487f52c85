//! Anthropic's cache markers, as the options that the SDK's providers turn into them.
//!
//! They are off by default. A caller spreads the parameters into its call, where they could replace its own options or
//! clash with its own markers. The adapter sees both, and so asks for them.

use crate::json::{Json, Object};
use crate::provider::Target;
use crate::provider::anthropic::markers::{LOOK_BACK_BLOCKS, MARKERS_MAX};
use crate::provider::envelope::{self, Breakpoints, Finish, Layout, RenderedMessage, Unfinished};

pub const OPTIONS_KEY: &str = "providerOptions";
/// The providers for Vertex, OpenRouter and the gateways read Anthropic's option too.
const MARKER: &str = r#"{"anthropic":{"cacheControl":{"type":"ephemeral"}}}"#;
const BEDROCK_MARKER: &str = r#"{"bedrock":{"cachePoint":{"type":"default"}}}"#;

/// OpenAI's breakpoints, which its provider reads on a text part and on a result's output.
pub const BREAKPOINTS: Breakpoints = Breakpoints {
    text_type: "text",
    marked: |part| {
        let fields = r#"{"providerOptions":{"openai":{"promptCacheBreakpoint":{"mode":"explicit"}}}}"#;
        let marked = |holder: &Json| envelope::merge(holder, &Json::trusted(fields.into()));
        let [kind, output] = part.fields(["type", "output"]);
        let is_plain_result = output.get("type").is_any(&["text", "json", "error-text", "error-json"]);
        if is_plain_result {
            Some(part.with("output", &marked(&output)))
        } else {
            kind.is("text").then(|| marked(part))
        }
    },
};

/// The options that stand for a marker in Anthropic's form.
pub fn as_options(marker: &Json) -> Object {
    Object::new().field("anthropic", &Object::new().field("cacheControl", marker))
}

/// How many markers of the user's there are in `json`.
pub fn count(json: &Json) -> usize {
    const KEYS: [&str; 3] = ["Control\":{", "_control\":{", "Point\":{"];
    let text = json.raw();
    let after_stem = memchr::memmem::find_iter(text.as_bytes(), "\"cache").map(|at| &text[at + "\"cache".len()..]);
    after_stem.filter(|rest| KEYS.iter().any(|key| rest.starts_with(key))).count()
}

#[derive(Debug)]
pub struct Markers {
    /// The user's, on the system prompt and the tools.
    fixed: usize,
    /// Whether the request's own option can mark its end, which leaves every message as it is. Anthropic takes that
    /// one, and a host that names the model in a way of its own may not.
    marks_request: bool,
}

impl Markers {
    /// `None` if none is to be added, as when the user has marked the request itself.
    pub fn of(target: &Target, params: &Json) -> Option<Self> {
        let options = params.get(OPTIONS_KEY);
        let marks_request = options.is_null() && !target.model.contains(['/', '.', '@']);
        (target.profile.cache_markers && count(&options) == 0).then(|| Self { fixed: count(params), marks_request })
    }
}

impl Finish for Markers {
    fn finish(&self, target: &Target, layout: &Layout, request: &mut Unfinished) {
        let Unfinished { messages, fields, .. } = request;
        let used = self.fixed + layout.marked.iter().map(|at| count(&messages[*at].json)).sum::<usize>();
        let is_free = |at: &usize| layout.marked.last().is_none_or(|last_of_user| last_of_user < at);
        let end = layout.transient_start.unwrap_or(messages.len());
        let Some(last) = end.checked_sub(1).filter(|last| used < MARKERS_MAX && is_free(last)) else {
            return;
        };
        if self.marks_request && layout.transient_start.is_none() {
            fields.extend(["\"", OPTIONS_KEY, "\":", MARKER, ","]);
        } else {
            mark(&mut messages[last], target);
        }
        // After a long step, only a marker where the last request ended finds what that one cached.
        let is_wanted = used + 1 < MARKERS_MAX && layout.step_blocks > LOOK_BACK_BLOCKS;
        if let Some(before) = layout.step_start.checked_sub(1).filter(|at| is_wanted && *at < last && is_free(at)) {
            mark(&mut messages[before], target);
        }
    }
}

fn mark(message: &mut RenderedMessage, target: &Target) {
    let add = |options: Json, marker: &str| envelope::merge(&options, &Json::trusted(marker.into()));
    let options = add(message.json.get(OPTIONS_KEY), MARKER);
    // Bedrock has a provider for Anthropic's API and one for its own, and each reads its own option alone.
    let options = if target.model.contains("anthropic.") { add(options, BEDROCK_MARKER) } else { options };
    message.set_json(message.json.with(OPTIONS_KEY, &options));
}
