//! Goes through a schema twice: to resolve the references and unions that the target refuses, then to restrict it.

use super::keywords::{Shape, empty, is_constraint, may_be, noted, shape_of, told};
use super::rules::{References, SchemaRules, Unions};
use super::{Refusal, draft, merge, restrict};
use crate::json::{Json, Object};
use crate::provider::dialect::shared::without;

/// Levels of schemas. What lies deeper is sent as it is, or left out of a basic schema.
const DEPTH_MAX: usize = 32;
/// What inlined references may add to one schema, besides its own size. They can multiply it without end.
const INLINED_BYTES_MAX: usize = 32 << 10;
/// How often a recursive reference is inlined within itself.
const UNROLLED_MAX: usize = 2;

type Visit<'a> = fn(&mut Walk<'a>, &Json) -> Json;

pub struct Walk<'a> {
    top: &'a Json,
    rules: &'static SchemaRules,
    depth: usize,
    /// The references that are being inlined.
    inlining: Vec<Json>,
    room_bytes: usize,
    /// Counts the edits after which a schema may take more than it did, or have its parts in other places.
    loosenings: usize,
    /// An earlier walk loosened the schema, so no reference can be trusted to mean what it did.
    distrusts_references: bool,
    is_recursive: bool,
    refusal: Option<Refusal>,
}

impl<'a> Walk<'a> {
    pub fn new(top: &'a Json, rules: &'static SchemaRules) -> Self {
        Self {
            top,
            rules,
            depth: 0,
            inlining: Vec::new(),
            room_bytes: INLINED_BYTES_MAX + top.raw().len(),
            loosenings: 0,
            distrusts_references: false,
            is_recursive: false,
            refusal: None,
        }
    }

    pub fn has_loosened(&self) -> bool {
        self.loosenings > 0
    }

    pub fn again(&self) -> Self {
        Self { distrusts_references: true, ..Self::new(self.top, self.rules) }
    }

    pub fn finds_recursion(mut self) -> bool {
        self.reshape(self.top);
        self.is_recursive
    }

    pub fn run(&mut self) -> Result<Json, Refusal> {
        let is_unused = |home: &str| match self.rules.references {
            References::Any => false,
            References::Defined { homes, .. } => !homes.contains(&home),
            References::Inlined => true,
        };
        // What was mended is of draft 2020-12, whichever draft it named.
        let dropped = ["$defs", "definitions"].into_iter().filter(|home| is_unused(home));
        let dropped = dropped.chain(self.distrusts_references.then_some("$schema"));
        let top = dropped.fold(self.top.clone(), |top, keyword| without(&top, keyword));
        let reshaped = self.reshape(&top);
        let top = restrict::top(&reshaped, self.rules)?;
        self.loosenings += usize::from(top != reshaped);
        let restricted = self.restrict(&top);
        self.refusal.take().map_or(Ok(restricted), Err)
    }

    fn reshape(&mut self, schema: &Json) -> Json {
        let inlined = self.inlining.len();
        let resolved = self.resolve(schema, self.depth == 0 && self.rules.flat_top);
        let reshaped = self.map_children(&resolved, Self::reshape);
        self.inlining.truncate(inlined);
        reshaped
    }

    fn restrict(&mut self, schema: &Json) -> Json {
        let loosened = restrict::loosened(schema, self.rules);
        self.loosenings += usize::from(loosened != *schema || (self.distrusts_references && schema.has("$ref")));
        let completed = restrict::completed(&loosened, self.rules, self.depth == 0).unwrap_or_else(|refusal| {
            self.refusal.get_or_insert(refusal);
            loosened
        });
        self.map_children(&completed, Self::restrict)
    }

    /// One valid level, without the reference and the unions that the target refuses. `is_flat` leaves none.
    fn resolve(&mut self, given: &Json, is_flat: bool) -> Json {
        let mut schema = draft::valid(given);
        let [reference, all, any, one] = schema.fields(["$ref", "allOf", "anyOf", "oneOf"]);
        let has_union = !any.is_null() || !one.is_null();
        let is_typed = |branch: Json| branch.has("type") || branch.has("$ref");
        if self.rules.unions == Unions::Alone && !is_flat && has_union && any.items().chain(one.items()).all(is_typed) {
            schema = without(&schema, "type");
        }
        let is_crowded = || schema.entries().filter(|(keyword, _)| is_constraint(keyword)).count() > 1;
        let folds = is_flat
            || match self.rules.unions {
                Unions::Any => false,
                Unions::Alone => !all.is_null() || (has_union && is_crowded()),
                Unions::Folded => true,
            };
        if !reference.is_null() && (folds || !self.keeps_reference(&schema, &reference.text())) {
            schema = self.inline(&schema, &reference);
        }
        if folds {
            for part in self.parts(&all) {
                schema = merge::both(&schema, &part);
            }
            for (keyword, union) in [("anyOf", any), ("oneOf", one)].into_iter().filter(|(_, own)| !own.is_null()) {
                let mut branches = self.parts(&union);
                branches.retain(|branch| self.depth > 0 || may_be(branch, "object"));
                schema = merge::either(&schema, keyword, &branches);
            }
            schema = ["allOf", "anyOf", "oneOf"].iter().fold(schema, |schema, keyword| without(&schema, keyword));
        } else if self.rules.unions == Unions::Alone && !one.is_null() {
            schema = without(&schema, "oneOf").with("anyOf", &one);
        }
        if self.rules.is_basic || self.rules.closes_objects {
            schema = merge::untupled(&schema);
        }
        self.loosenings += usize::from(schema != *given);
        schema
    }

    /// The flat schemas of a list.
    fn parts(&mut self, list: &Json) -> Vec<Json> {
        list.items().filter(|part| part.as_bool() != Some(false)).map(|part| self.part(&part)).collect()
    }

    fn part(&mut self, schema: &Json) -> Json {
        if self.depth >= DEPTH_MAX {
            return empty();
        }
        self.depth += 1;
        let part = self.resolve(schema, true);
        self.depth -= 1;
        if part.is_object() { part } else { empty() }
    }

    fn keeps_reference(&self, schema: &Json, reference: &str) -> bool {
        let is_pointer = reference.starts_with("#/");
        match self.rules.references {
            _ if is_pointer && self.target(reference).is_none() => false,
            References::Any => {
                !is_pointer || !self.distrusts_references || is_at_home(reference, &["$defs", "definitions"])
            }
            References::Defined { homes, beside } => {
                is_at_home(reference, homes)
                    && schema.entries().all(|(key, _)| key == "$ref" || beside.contains(&&*key))
            }
            References::Inlined => false,
        }
    }

    fn inline(&mut self, schema: &Json, reference: &Json) -> Json {
        let (rest, path) = (without(schema, "$ref"), reference.text());
        let Some(target) = self.target(&path) else { return noted(&rest, "$ref", reference) };
        let repeats = self.inlining.iter().filter(|own| *own == reference).count();
        if repeats < UNROLLED_MAX && target.raw().len() <= self.room_bytes {
            self.room_bytes -= target.raw().len();
            self.inlining.push(reference.clone());
            return merge::both(&rest, &self.part(&target));
        }
        // A reference also repeats where the branches of a union share it, but then it may lead to no other.
        self.is_recursive |= repeats >= UNROLLED_MAX && target.raw().contains(r#""$ref""#);
        match self.rules.references {
            References::Defined { homes, .. }
                if is_at_home(&path, homes) && !rest.entries().any(|(key, _)| is_constraint(&key)) =>
            {
                Object::new().field("$ref", reference).json()
            }
            _ => {
                // A basic schema needs a type, and what recurs or is large is most often an object.
                let kind = target.get("type").present().or_else(|| self.rules.is_basic.then(|| Json::of("object")));
                let typed = draft::valid(&Object::new().optional("type", &kind).json());
                noted(&merge::both(&rest, &typed), "$ref", reference)
            }
        }
    }

    /// What a JSON pointer into this schema leads to.
    fn target(&self, reference: &str) -> Option<Json> {
        let mut steps = reference.split('/');
        steps.next().filter(|start| *start == "#")?;
        steps.try_fold(self.top.clone(), |parent, step| {
            let step = percent_decoded(step).replace("~1", "/").replace("~0", "~");
            if parent.is_array() { parent.items().nth(step.parse().ok()?) } else { parent.get(&step).present() }
        })
    }

    /// The schema with `visit` applied to each schema directly within it. Names and data are never visited.
    fn map_children(&mut self, schema: &Json, visit: Visit<'a>) -> Json {
        if self.depth >= DEPTH_MAX {
            return if self.rules.is_basic { restrict::leaf(schema) } else { schema.clone() };
        }
        self.depth += 1;
        let (mut mapped, mut loosened) = (schema.clone(), Vec::new());
        for (keyword, value) in schema.entries() {
            let before = self.loosenings;
            let new = match shape_of(&keyword) {
                Some(Shape::Schema) if keyword == "additionalProperties" && is_open_or_closed(&value) => continue,
                Some(Shape::Schema) => visit(self, &value),
                Some(Shape::List) => Json::of(&value.items().map(|item| visit(self, &item)).collect::<Vec<_>>()),
                Some(Shape::Map) => {
                    let members: Vec<_> = value.entries().map(|(name, member)| (name, visit(self, &member))).collect();
                    if value.entries().zip(&members).all(|((_, old), (_, new))| old == *new) {
                        value.clone()
                    } else {
                        members.iter().fold(Object::new(), |all, (name, member)| all.field(name, member)).json()
                    }
                }
                _ => continue,
            };
            if new != value {
                mapped = mapped.with(&keyword, &new);
            }
            if self.loosenings > before {
                loosened.push(keyword);
            }
        }
        self.depth -= 1;
        // Under these keywords, a part that takes more makes the whole take less.
        for keyword in loosened {
            mapped = match &*keyword {
                "oneOf" if !mapped.has("anyOf") => without(&mapped, "oneOf").with("anyOf", &mapped.get("oneOf")),
                "oneOf" | "not" | "if" => told(&mapped, &keyword),
                "contains" => told(&mapped, "maxContains"),
                _ => mapped,
            };
        }
        if self.distrusts_references {
            mapped = told(&told(&mapped, "unevaluatedProperties"), "unevaluatedItems");
        }
        mapped
    }
}

fn is_open_or_closed(value: &Json) -> bool {
    value.as_bool().is_some() || value.raw() == "{}"
}

/// Whether the reference is to the top, or to a member of one of `homes`.
fn is_at_home(reference: &str, homes: &[&str]) -> bool {
    let place = reference.strip_prefix("#/").and_then(|path| path.split_once('/'));
    reference == "#" || place.is_some_and(|(home, name)| homes.contains(&home) && !name.contains('/'))
}

fn percent_decoded(text: &str) -> String {
    let mut pieces = text.split('%');
    let mut bytes = pieces.next().unwrap_or_default().as_bytes().to_vec();
    for piece in pieces {
        match piece.get(..2).and_then(|digits| u8::from_str_radix(digits, 16).ok()) {
            Some(byte) => bytes.extend([byte].iter().chain(&piece.as_bytes()[2..])),
            None => bytes.extend(b"%".iter().chain(piece.as_bytes())),
        }
    }
    String::from_utf8_lossy(&bytes).into_owned()
}
