//! The rules about one result.

use super::media;
use super::parts::carried;
use super::pass::Pass;
use crate::json::Json;
use crate::model::call::STILL_RUNNING;
use crate::model::item::Item;
use crate::model::message::{Media, Part, PartKind, Role, ToolResult};
use crate::provider::dialect::{self, is_blank};
use crate::provider::envelope::undeclared_tool;
use crate::provider::history::{Fix, SentCall};

const NO_RESULT: &str = "No result was recorded for this call. It may or may not have run.";
const NO_OUTPUT: &str = "(no output)";
const MEDIA_FOLLOWS: &str = "(The output is attached to the next message.)";

/// A result that answers no open call, as words.
pub fn as_note(result: &ToolResult) -> Part {
    let names: Vec<_> =
        [result.name.as_deref(), Some(&result.call_id)].into_iter().flatten().filter(|name| !name.is_empty()).collect();
    let outcome = if result.is_error { "Error from" } else { "Result of" };
    Part::text(&format!("[{outcome} the earlier tool call {}]\n{}", names.join(" "), result.text()))
}

/// The result that stands for one that was never recorded.
pub fn close(pass: &mut Pass, sent: &SentCall) -> Part {
    pass.report(sent.item.seq, Fix::UnansweredCall);
    let (call_id, name) = (sent.call.id.clone(), Some(sent.call.name.clone()));
    let is_async = sent.call.is_async();
    let content = vec![Part::text(if is_async { STILL_RUNNING } else { NO_RESULT })];
    let result = ToolResult { call_id, name, content, is_error: !is_async };
    dialect::new_result(pass.target.dialect, result, &sent.raw)
}

/// The result as the target takes it. Media that it cannot hold goes to `spilled`.
pub fn mend_result(
    pass: &mut Pass,
    item: &Item,
    part: &Part,
    old: &ToolResult,
    sent: Option<&SentCall>,
    spilled: &mut Vec<Part>,
) -> Part {
    let (dialect, rules) = (pass.target.dialect, &pass.rules.results);
    let fits_call = !rules.typed_by_call || sent.is_none_or(|sent| !sent.raw.is_null());
    let is_native = pass.target.is_native(item) && fits_call;
    let mut result = ToolResult { is_error: old.is_error || (item.is_error && !is_native), ..old.clone() };
    if let Some(SentCall { call, raw, .. }) = sent {
        // A call that was translated may have lost or gained its id.
        if !(is_native && pass.rules.pairs_by_name) || raw.is_null() {
            result.call_id = call.id.clone();
        }
        if !is_native || rules.name_their_tool {
            result.name = Some(call.name.clone());
        }
    }
    result.content = mend_content(pass, item, &result, is_native, spilled);
    if !is_native {
        if !rules.flag_errors && result.is_error && item.message.dialect != dialect {
            say_error(&mut result);
        }
        return dialect::new_result(dialect, result, sent.map_or(&Json::NULL, |sent| &sent.raw));
    }
    let is_misshapen = !dialect::is_well_formed_result(dialect, part);
    // If the name changed only because its call's name did, that repair was already reported with the call.
    let was_misnamed =
        |sent: &SentCall| old.name.as_ref().is_none_or(|name| pass.target.fit_name(name) != sent.call.name);
    if is_misshapen || (result.name != old.name && sent.is_some_and(was_misnamed)) {
        pass.report(item.seq, Fix::ResultShape);
    }
    let mut mended = if result == *old && !is_misshapen {
        part.clone()
    } else {
        dialect::edit(dialect, Role::Tool, part, PartKind::Result(result))
    };
    if let Some(echoing) = sent.and_then(|sent| pass.provider.echo(&mended.raw, &sent.raw)) {
        pass.report(item.seq, Fix::ResultShape);
        mended.raw = echoing;
    }
    mended
}

fn mend_content(
    pass: &mut Pass,
    item: &Item,
    result: &ToolResult,
    is_native: bool,
    spilled: &mut Vec<Part>,
) -> Vec<Part> {
    let is_text_only = result.is_error && pass.rules.results.errors_are_text;
    let keeps_blank = is_native && pass.rules.results.always_have_text && result.content.len() > 1;
    let profile = &pass.target.profile;
    let holds_any =
        |media: &Media| profile.files_in_results.filter(|_| !media.is_image()).unwrap_or(profile.media_in_results);
    let holds = |media: &Media| !is_text_only && (holds_any(media) || (is_native && profile.own_media_in_results));
    let (mut content, mut media) = (Vec::new(), Vec::new());
    for part in result.content.iter().map(|part| carried(part, is_native)) {
        match &part.kind {
            PartKind::Text(text) if is_blank(text) && !keeps_blank => {
                if result.content.len() > 1 {
                    pass.report(item.seq, Fix::BlankText);
                }
            }
            PartKind::Text(text)
                if is_text_only && part.raw.get("type").as_str().is_some_and(|kind| kind != "text") =>
            {
                pass.report(item.seq, Fix::ResultShape);
                content.push(Part::new(PartKind::Text(text.clone())));
            }
            PartKind::Text(_) => content.push(part),
            PartKind::Media(own) => {
                let part = media::mend_media(pass, item, Role::Tool, &part, own);
                if part.media().is_none_or(holds) { &mut content } else { &mut media }.push(part);
            }
            PartKind::Opaque if is_native && let Some(name) = undeclared_tool(pass.target, &part.raw) => {
                pass.report(item.seq, Fix::UndeclaredTool);
                content.push(Part::text(&format!("[Found the tool {}]", name.text())));
            }
            PartKind::Opaque if is_native && !is_text_only => content.push(part),
            _ => pass.report(item.seq, Fix::ForeignPart),
        }
    }
    if content.is_empty() {
        content.push(Part::text(if media.is_empty() { NO_OUTPUT } else { MEDIA_FOLLOWS }));
        if media.is_empty() {
            pass.report(item.seq, Fix::EmptyResult);
        }
    }
    if !media.is_empty() {
        pass.report(item.seq, Fix::ResultMedia);
        let name = if result.call_id.is_empty() { result.name.as_deref().unwrap_or_default() } else { &result.call_id };
        spilled.push(Part::text(&format!("[Attached by the tool call {name}]")));
        spilled.extend(media.iter().map(|part| carried(part, pass.rules.media.spills_verbatim)));
    }
    content
}

/// Puts in words what the dialect has no flag for.
fn say_error(result: &mut ToolResult) {
    match result.content.first_mut() {
        Some(Part { kind: PartKind::Text(text), .. }) => {
            let words = text.text();
            if !crate::json::floor_boundary(&words, 40).to_ascii_lowercase().contains("error") {
                *text = Json::of(&format!("Error: {words}"));
            }
        }
        _ => result.content.insert(0, Part::text("Error:")),
    }
}
