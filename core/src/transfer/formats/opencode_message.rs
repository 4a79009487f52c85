//! opencode's messages, which are lists of parts. A tool's part holds both its call and its result.

use super::compose::{Block, add_message, dialect_of, response};
use super::{counts, set_text};
use crate::json::{Json, Object};
use crate::log::entry::Audience;
use crate::model::dialect::Dialect;
use crate::model::item::{Origin, Stop, Usage};
use crate::model::message::{Part, PartKind, Reasoning, Role, ToolResult};
use crate::provider::dialect::shared;
use crate::transfer::contents::{Contents, Details};

/// The kinds of part that opencode does not send.
const BOOKKEEPING: [&str; 6] = ["agent", "compaction", "file", "patch", "retry", "snapshot"];

pub fn read_user(info: &Json, parts: &Json, out: &mut Contents) {
    set_model(&info.get("model"), None, out);
    let (mut said, mut unsent, mut is_typed) = (Vec::new(), Vec::new(), false);
    for part in parts.items() {
        let [kind, text, mime, ignored, synthetic] = part.fields(["type", "text", "mime", "ignored", "synthetic"]);
        let own = match &*kind.text() {
            "text" if text.is_string() && !ignored.is_true() => Some(Part::new(PartKind::Text(text))),
            // The content of these follows as text.
            "file" if !mime.is_any(&["text/plain", "application/x-directory"]) => file(&part, out),
            "subtask" => Some(Part::text(&format!("I started a sub-agent: {}", part.get("prompt").text()))),
            _ => None,
        };
        is_typed |= own.is_some() && !synthetic.is_true();
        match own {
            Some(own) => said.push(own),
            None => unsent.push(part),
        }
    }
    if !said.is_empty() {
        add_message(Role::User, &said, Details::shown_to((!is_typed).then_some(Audience::Model)), out);
    }
    unsent.into_iter().for_each(|part| keep(part, out));
}

/// Early versions put all the steps of a turn in one message.
pub fn read_assistant(info: &Json, parts: &Json, out: &mut Contents) {
    let parts: Vec<_> = parts.items().collect();
    let dialect = set_model(info, parts.iter().find_map(shown_dialect), out);
    let error = info.get("error");
    let is_aborted = error.get("name").is("MessageAbortedError");
    let has_spoken = parts.iter().any(|part| !part.get("type").is_any(&["step-start", "reasoning"]));
    // opencode never sends a response that failed.
    let audience = (!(error.is_null() || (is_aborted && has_spoken))).then_some(Audience::User);
    let mut steps: Vec<_> = parts.chunk_by(|_, next| !next.get("type").is("step-start")).collect();
    if steps.is_empty() && !error.is_null() {
        steps.push(&[]);
    }
    for (at, step) in steps.iter().enumerate() {
        let end = step.iter().find(|part| part.get("type").is("step-finish")).unwrap_or(info);
        let error = error.clone().present().filter(|_| at + 1 == steps.len());
        let stop = match error {
            Some(_) => Some(if is_aborted { Stop::Aborted } else { Stop::Error }),
            None => end.first_of(&["reason", "finish"]).as_str().map(|reason| stop(&reason)),
        };
        let model = info.get("modelID").as_string();
        let origin = Origin { model, usage: usage(&end.get("tokens")), stop, ..Origin::default() };
        let meta = error.map(|error| Object::new().field("error", &error).json()).unwrap_or_default();
        read_step(dialect, step, Details { origin, meta, ..Details::shown_to(audience) }, out);
    }
}

fn read_step(dialect: Dialect, parts: &[Json], details: Details, out: &mut Contents) {
    let (mut blocks, mut unsent, audience) = (Vec::new(), Vec::new(), details.audience);
    // Each paragraph of the summary of one item of reasoning is a part of its own.
    let item_id = |part: &Json| metadata(part, "itemId").present().filter(|_| part.get("type").is("reasoning"));
    for run in parts.chunk_by(|part, next| item_id(part).is_some_and(|id| item_id(next) == Some(id))) {
        match block(dialect, run) {
            Some(block) => blocks.push(block),
            None => unsent.extend_from_slice(run),
        }
    }
    if !blocks.is_empty() || !details.meta.is_null() {
        out.message(dialect, response(dialect, blocks), details);
    }
    let tools = parts.iter().filter(|part| part.get("type").is("tool"));
    let results: Vec<_> = tools.filter_map(|part| result(part, out)).map(PartKind::Result).map(Part::new).collect();
    let share_a_message = matches!(dialect, Dialect::Anthropic | Dialect::Gemini);
    for run in results.chunk_by(|_, _| share_a_message) {
        add_message(Role::Tool, run, Details::shown_to(audience), out);
    }
    unsent.retain(|part| !part.get("type").is_any(&["step-start", "step-finish"]));
    unsent.into_iter().for_each(|part| keep(part, out));
}

fn block(dialect: Dialect, run: &[Json]) -> Option<Block> {
    let part = run.last()?;
    let [kind, text, id, name, state] = part.fields(["type", "text", "callID", "tool", "state"]);
    let own = |key| run.iter().find_map(|part| metadata(part, key).present());
    let mut fields = match dialect {
        Dialect::OpenAiResponses => Object::new().optional("phase", &own("phase")),
        Dialect::Gemini => Object::new().optional("thoughtSignature", &own("thoughtSignature")),
        Dialect::OpenAiChat => Object::new().optional("reasoning_details", &own("reasoning_details")),
        _ => Object::new(),
    };
    let kind = match &*kind.text() {
        "text" if text.is_string() => PartKind::Text(text),
        "tool" => PartKind::Call(shared::call_with_object(&id, &name, state.get("input"))),
        "reasoning" => {
            if dialect == Dialect::OpenAiResponses {
                let texts = run.iter().map(|part| part.get("text")).filter(|text| !text.text().is_empty());
                let summary = texts.map(|text| shared::typed("summary_text").field("text", &text));
                fields = fields.field("summary", &summary.collect::<Vec<_>>());
            }
            let seal = own("signature").or_else(|| own("reasoningEncryptedContent")).unwrap_or_default();
            let redacted = own("redactedData").map(|seal| Reasoning { text: Json::NULL, seal });
            PartKind::Reasoning(redacted.unwrap_or(Reasoning { text, seal }))
        }
        _ => return None,
    };
    Some(Block { part: Part::new(kind), fields })
}

/// `None` while the tool has not finished.
fn result(part: &Json, out: &mut Contents) -> Option<ToolResult> {
    let [id, name, state] = part.fields(["callID", "tool", "state"]);
    let [output, error, extra, files] = state.fields(["output", "error", "metadata", "attachments"]);
    let [is_interrupted, so_far] = extra.fields(["interrupted", "output"]);
    let output = output.present().or(so_far.present().filter(|_| is_interrupted.is_true()));
    let is_error = output.is_none();
    let mut content = vec![Part::new(PartKind::Text(shared::as_text(&output.or(error.present())?)))];
    content.extend(files.items().filter_map(|attachment| file(&attachment, out)));
    Some(ToolResult { call_id: id.text().into(), name: name.as_string(), content, is_error })
}

fn file(part: &Json, out: &mut Contents) -> Option<Part> {
    let [url, mime, name] = part.fields(["url", "mime", "filename"]);
    if !["\"data:", "\"http"].iter().any(|scheme| url.raw().starts_with(scheme)) {
        out.note("The content of an attached file is not in the export, so it is not sent.");
        return None;
    }
    shared::media_at(&url, &mime.text(), &name).map(Part::new)
}

fn keep(part: Json, out: &mut Contents) {
    let [kind, ignored] = part.fields(["type", "ignored"]);
    if !kind.is_any(&BOOKKEEPING) && !ignored.is_true() {
        out.note("A part of a kind that Turnlog does not read is kept, but not sent.");
    }
    out.keep(&kind.text(), part);
}

/// A field of the AI SDK's provider metadata, under whichever provider's name it stands.
fn metadata(part: &Json, key: &str) -> Json {
    part.get("metadata").entries().find_map(|(_, own)| own.get(key).present()).unwrap_or_default()
}

/// An export does not name the API that was called, but each API leaves its own metadata.
fn shown_dialect(part: &Json) -> Option<Dialect> {
    let has = |key| !metadata(part, key).is_null();
    let google = part.get("metadata").first_of(&["google", "vertex"]);
    if has("signature") || has("redactedData") {
        Some(Dialect::Anthropic)
    } else if has("itemId") {
        Some(Dialect::OpenAiResponses)
    } else {
        google.has("thoughtSignature").then_some(Dialect::Gemini)
    }
}

/// A response without metadata is in the dialect of the last one from the same model.
fn set_model(named: &Json, shown: Option<Dialect>, out: &mut Contents) -> Dialect {
    let [provider, model] = named.fields(["providerID", "modelID"]);
    let header = out.header();
    let is_same = model.is_null() || header.model.as_ref().is_some_and(|last| model.is(last));
    let dialect = shown.or(header.dialect.filter(|_| is_same)).unwrap_or_else(|| dialect_of(&provider.text()));
    set_text(&mut header.model, &model);
    *header.dialect.insert(dialect)
}

fn usage(tokens: &Json) -> Option<Usage> {
    let [input, output, reasoning, total] = counts(tokens, ["input", "output", "reasoning", "total"]);
    let [cached, written] = tokens.get("cache").fields(["read", "write"]).map(|count| count.count());
    let input = input.saturating_add(cached).saturating_add(written);
    // Whether `output` includes the reasoning depends on the version.
    let output = if total > input { total - input } else { output.saturating_add(reasoning) };
    (input > 0).then_some(Usage { input, output, cached, reasoning, cache_write: written, cache_write_1h: 0 })
}

fn stop(reason: &str) -> Stop {
    match reason {
        "stop" => Stop::Complete,
        "tool-calls" => Stop::Calls,
        "content-filter" => Stop::Refused,
        other => Stop::from_word(other).unwrap_or(Stop::Other),
    }
}
