//! Mends the functions within a tool of the target's own dialect, and leaves all else of it as it is.

use super::SchemaForm;
use super::tools::{Function, SCHEMA_KEYS};
use crate::json::Json;
use crate::model::profile::ToolSchemas;
use crate::model::repair::Repair;
use crate::provider::Target;
use crate::provider::dialect::shared::without;

/// The field that lists the members of a namespace, or the functions of one of Gemini's tools.
pub fn members_key(native: &Json) -> Option<&'static str> {
    let keys: &[_] = if native.get("type").is("namespace") {
        &["tools"]
    } else {
        &["functionDeclarations", "function_declarations"]
    };
    keys.iter().copied().find(|key| native.get(key).is_array())
}

pub fn mended(target: &Target, native: &Json, repairs: &mut Vec<Repair>) -> Json {
    let mut mend = |function: Json| mended_function(target, &function, repairs).unwrap_or(function);
    let (key, value) = if let Some(key) = members_key(native) {
        let members: Vec<_> = native.get(key).items().map(mend).collect();
        if native.get(key).items().eq(members.iter().cloned()) {
            return native.clone();
        }
        (key, Json::of(&members))
    } else if let Some(key) = ["function", "toolSpec"].into_iter().find(|key| native.get(key).is_object()) {
        (key, mend(native.get(key)))
    } else {
        return mend(native.clone());
    };
    if native.get(key) == value { native.clone() } else { native.with(key, &value) }
}

/// `None` if it needs no mending, is no function, or cannot be mended. The provider is then the judge.
fn mended_function(target: &Target, own: &Json, repairs: &mut Vec<Repair>) -> Option<Json> {
    let (rules, kind) = (target.profile.tool_schemas, own.get("type"));
    let key = SCHEMA_KEYS.into_iter().find(|key| own.get(key).is_object())?;
    let form = target.provider().schema_form(key);
    let is_wrapped = form == SchemaForm::Wrapped;
    let schema = if is_wrapped { own.get(key).get("json") } else { own.get(key) };
    // A basic schema fits a provider's own form too.
    let may_change = form != SchemaForm::Own || rules == ToolSchemas::Basic;
    let is_function = kind.is_null() || kind.is_any(&["function", "custom"]);
    if !is_function || !schema.is_object() || !may_change {
        return None;
    }
    let mut function = Function::read(own);
    (function.parameters, function.strict) = (schema.clone(), own.get("strict").as_bool());
    if !function.mend(rules).ok()? {
        return None;
    }
    repairs.push(function.repair(target.dialect));
    let parameters = if is_wrapped { own.get(key).with("json", &function.parameters) } else { function.parameters };
    let mut mended = own.with(key, &parameters);
    if let Some(description) = function.description {
        mended = mended.with("description", &description);
    }
    Some(match function.strict {
        None if rules == ToolSchemas::Basic && target.provider().is_strict_by_default() => {
            mended.with("strict", &false)
        }
        None if rules == ToolSchemas::Basic => without(&mended, "strict"),
        _ => mended,
    })
}
