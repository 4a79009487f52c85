//! Folds `allOf` and unions into one schema. Each works on one level, and leaves the levels below to the walk.

use std::collections::BTreeMap;

use super::keywords::{described, distinct, empty, is_constraint, listed, may_be, noted, one_or_list, told, values_of};
use crate::json::{Json, Object};

/// The keywords whose meaning depends on others beside them.
const BOUND: [&str; 7] = ["if", "then", "else", "not", "contains", "unevaluatedProperties", "unevaluatedItems"];

/// A schema that takes all that both take.
pub fn both(own: &Json, other: &Json) -> Json {
    let mut other = BOUND.iter().fold(other.clone(), |other, keyword| told(&other, keyword));
    if own.has("prefixItems") {
        other = told(&told(&other, "prefixItems"), "items");
    }
    other.entries().fold(own.clone(), |merged, (keyword, value)| match (&*keyword, merged.get(&keyword)) {
        ("$id" | "$anchor" | "$schema" | "$defs" | "definitions", _) => merged,
        _ if !merged.has(&keyword) => merged.with(&keyword, &value),
        (_, old) if old == value => merged,
        ("description", _) => described(&merged, &value.text()),
        ("properties" | "patternProperties", old) => merged.with(&keyword, &by_name(&[old, value], "allOf")),
        ("required", old) => merged.with(&keyword, &distinct(&mut old.items().chain(value.items()))),
        ("items", old) => merged.with(&keyword, &combined(vec![old, value], "allOf")),
        _ if is_constraint(&keyword) => noted(&merged, &keyword, &value),
        _ => merged,
    })
}

/// `own` with what the branches of its union have in common, and their differences in its description.
pub fn either(own: &Json, keyword: &str, branches: &[Json]) -> Json {
    let is_null = |branch: &Json| branch.get("type").is("null");
    let others: Vec<_> = branches.iter().filter(|branch| !is_null(branch)).collect();
    let mut common = match others[..] {
        [only] => only.retain(|keyword| !matches!(keyword, "enum" | "const")),
        _ => shared_structure(own, &others),
    };
    if let Some(types) = of_all(branches, &|branch| branch.get("type").present().map(|types| listed(&types))) {
        common = common.with("type", &one_or_list(&types));
    }
    let values = of_all(branches, &|branch| values_of(branch).or_else(|| is_null(branch).then(|| vec![Json::NULL])));
    if let Some(values) = values {
        common = common.with("enum", &values);
    }
    let merged = both(own, &common);
    if others.len() < 2 {
        return merged;
    }
    // A property that the merged schema has in full needs only its name here.
    let known = merged.get("properties");
    let outline = |branch: &Json| {
        let Some(properties) = branch.get("properties").present() else { return branch.clone() };
        let short = properties.entries().fold(Object::new(), |short, (name, property)| {
            let is_known = known.get(&name) == property;
            short.field(&name, &property.retain(|keyword| !is_known && is_constraint(keyword)))
        });
        branch.with("properties", &short)
    };
    noted(&merged, keyword, &Json::of(&branches.iter().map(outline).collect::<Vec<_>>()))
}

/// A tuple as a list whose items may be of any of its kinds.
pub fn untupled(schema: &Json) -> Json {
    let [first, rest] = schema.fields(["prefixItems", "items"]);
    let kinds = first.items().chain(Some(rest).filter(Json::is_object)).collect();
    if first.is_null() { schema.clone() } else { told(schema, "prefixItems").with("items", &combined(kinds, "anyOf")) }
}

/// What `read` finds in the branches, if it finds something in each.
fn of_all(branches: &[Json], read: &dyn Fn(&Json) -> Option<Vec<Json>>) -> Option<Vec<Json>> {
    let found: Vec<_> = branches.iter().map(read).collect::<Option<_>>()?;
    Some(distinct(&mut found.into_iter().flatten())).filter(|found| !found.is_empty())
}

/// The properties of any branch that `own` lacks, those that all require, and the items of the arrays.
fn shared_structure(own: &Json, branches: &[&Json]) -> Json {
    let of_type = |name: &str| branches.iter().copied().filter(|branch| may_be(branch, name)).cloned().collect();
    let (objects, arrays): (Vec<_>, Vec<_>) = (of_type("object"), of_type("array"));
    let declared = own.get("properties");
    let maps: Vec<_> = objects.iter().map(|object| object.get("properties")).collect();
    let properties = by_name(&maps, "anyOf").retain(|name| !declared.has(name));
    let is_required = |name: &Json| objects.iter().all(|object| object.get("required").items().any(|own| own == *name));
    let first = objects.first().map(|object| object.get("required")).unwrap_or_default();
    let items =
        of_all(&arrays, &|array| Some(vec![array.get("items").present().filter(|_| !array.has("prefixItems"))?]));
    Object::new()
        .optional("properties", &(properties != empty()).then_some(properties))
        .list("required", &first.items().filter(is_required).collect::<Vec<_>>())
        .optional("items", &items.map(|items| combined(items, "anyOf")))
        .json()
}

/// The members of all the maps, in the order in which they first come.
fn by_name(maps: &[Json], keyword: &str) -> Json {
    let (mut names, mut schemas) = (Vec::new(), BTreeMap::<String, Vec<Json>>::new());
    for (name, schema) in maps.iter().flat_map(Json::entries) {
        let known = schemas.entry(name.to_string()).or_default();
        if known.is_empty() {
            names.push(name);
        }
        known.push(schema);
    }
    let add = |all: Object, name: &str| all.field(name, &combined(schemas[name].clone(), keyword));
    names.iter().map(|name| &**name).fold(Object::new(), add).json()
}

fn combined(schemas: Vec<Json>, keyword: &str) -> Json {
    match &distinct(&mut schemas.into_iter())[..] {
        [only] => only.clone(),
        several => Object::new().field(keyword, several).json(),
    }
}
