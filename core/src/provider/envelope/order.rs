//! Keeps the order of the tools from one request to the next, since they are the start of the cached prefix.

use super::native::members_key;
use super::tools::dialect_of;
use crate::json::Json;
use crate::model::settings::call_name;
use crate::provider::dialect::shared::without;

const MARKER: &str = "cache_control";

/// The `given` tools: first those that `known` has too, in its order, and then the new ones.
pub fn in_known_order(known: &Json, given: &Json) -> Json {
    if known == given || !known.is_array() || !given.is_array() {
        return given.clone();
    }
    let mut tools: Vec<_> = given.items().map(|tool| with_known_members(known, &tool).unwrap_or(tool)).collect();
    // A marker on the last tool is there to cache them all, so it stays last.
    let marked = tools.last().filter(|last| last.get("native").has(MARKER)).cloned();
    if let (Some(last), Some(marked)) = (tools.last_mut(), &marked) {
        *last = unmarked(marked);
    }
    let mut ordered = arranged(known, tools, marked.is_some());
    if let Some(marked) = marked {
        let (native, own) = (marked.get("native"), unmarked(&marked));
        let bears_marker = |tool: &Json| {
            let other = tool.get("native");
            other.is_object() && dialect_of(&other) == dialect_of(&native) && !other.get("defer_loading").is_true()
        };
        if let Some(tool) = ordered.iter_mut().rfind(|tool| bears_marker(tool) || tool.means(&own)) {
            *tool = tool.with("native", &tool.get("native").with(MARKER, &native.get(MARKER)));
        }
    }
    let ordered = Json::of(&ordered);
    if ordered.means(known) { known.clone() } else { ordered }
}

/// A group of functions, with those in the order that they have in the same group of `known`.
fn with_known_members(known: &Json, tool: &Json) -> Option<Json> {
    let native = tool.get("native");
    let key = members_key(&native)?;
    let members: Vec<_> = native.get(key).items().collect();
    // Gemini's groups have no name, and are known by a member.
    let names: Vec<_> = members.iter().map(name_of).collect();
    let mut groups = known.items().filter(|old| name_of(old) == name_of(tool)).map(|old| old.get("native").get(key));
    let old = groups.find(|old| old.items().any(|member| names.contains(&name_of(&member))))?;
    Some(tool.with("native", &native.with(key, &arranged(&old, members, false))))
}

fn arranged(known: &Json, given: Vec<Json>, moves_marker: bool) -> Vec<Json> {
    let mut rest: Vec<_> = given.into_iter().map(|tool| (name_of(&tool), tool)).collect();
    let mut ordered = Vec::new();
    for old in known.items() {
        let (name, old) = (name_of(&old), if moves_marker { unmarked(&old) } else { old });
        // Some servers also write the keys of a schema in another order each time.
        if let Some(at) = rest.iter().position(|(own, tool)| *own == name && tool.means(&old)) {
            rest.remove(at);
            ordered.push(old);
        } else if let Some(at) = rest.iter().position(|(own, _)| *own == name && !name.is_null()) {
            ordered.push(rest.remove(at).1);
        }
    }
    ordered.extend(rest.into_iter().map(|(_, tool)| tool));
    ordered
}

fn name_of(tool: &Json) -> Json {
    let [name, native] = tool.fields(["name", "native"]);
    call_name(&name, &native)
}

fn unmarked(tool: &Json) -> Json {
    let native = tool.get("native");
    if native.has(MARKER) { tool.with("native", &without(&native, MARKER)) } else { tool.clone() }
}
