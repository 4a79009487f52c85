//! What each target takes of JSON Schema.

use crate::json::Json;
use crate::model::profile::ToolSchemas;

pub struct SchemaRules {
    /// The top is one object, with no union, reference or condition.
    pub flat_top: bool,
    /// The names of the parameters are short and plain.
    pub plain_top_keys: bool,
    pub references: References,
    pub unions: Unions,
    /// The keywords that are told in the description.
    pub told: &'static [&'static str],
    /// Whether an `enum` may hold the value.
    pub takes_value: fn(&Json) -> bool,
    /// The only formats, if they are limited.
    pub formats: Option<&'static [&'static str]>,
    pub min_items_max: u64,
    /// A pattern has no lookaround, backreference or Unicode class.
    pub plain_patterns: bool,
    /// `true` and `false` may stand for a schema.
    pub takes_booleans: bool,
    pub needs_properties: bool,
    /// An array has `items`, and that is an object.
    pub needs_items: bool,
    /// `prefixItems` will do in place of `items`.
    pub takes_bare_tuples: bool,
    pub needs_type: bool,
    /// `required` names only what `properties` has.
    pub requires_listed: bool,
    /// Objects have `additionalProperties: false`.
    pub closes_objects: bool,
    pub refuses_optional: bool,
    pub refuses_recursion: bool,
    /// Nothing is left but one type, a description, properties, `required`, items and an enum of strings.
    pub is_basic: bool,
}

pub enum References {
    Any,
    /// Only to the top, or to a member of one of `homes`, and with no other keywords than `beside`.
    Defined {
        homes: &'static [&'static str],
        beside: &'static [&'static str],
    },
    Inlined,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Unions {
    Any,
    /// Only `anyOf`, with nothing but annotations beside it.
    Alone,
    Folded,
}

const STANDARD: SchemaRules = SchemaRules {
    flat_top: false,
    plain_top_keys: false,
    references: References::Any,
    unions: Unions::Any,
    told: &[],
    takes_value: |_| true,
    formats: None,
    min_items_max: u64::MAX,
    plain_patterns: false,
    takes_booleans: true,
    needs_properties: false,
    needs_items: false,
    takes_bare_tuples: false,
    needs_type: false,
    requires_listed: false,
    closes_objects: false,
    refuses_optional: false,
    refuses_recursion: false,
    is_basic: false,
};

const ANTHROPIC: SchemaRules = SchemaRules { flat_top: true, plain_top_keys: true, ..STANDARD };

const OPENAI: SchemaRules =
    SchemaRules { flat_top: true, plain_patterns: true, needs_properties: true, needs_items: true, ..STANDARD };

const GEMINI: SchemaRules = SchemaRules {
    flat_top: true,
    references: References::Defined { homes: &["$defs"], beside: &["description", "default"] },
    takes_value: |value| is_scalar(value) && value.as_bool().is_none() && !value.is(""),
    needs_items: true,
    takes_bare_tuples: true,
    requires_listed: true,
    ..STANDARD
};

const MOONSHOT: SchemaRules = SchemaRules {
    flat_top: true,
    references: References::Defined { homes: &["$defs"], beside: &[] },
    unions: Unions::Alone,
    told: &["prefixItems", "unevaluatedItems"],
    takes_value: |value| value.is_string() || value.as_f64().is_some(),
    takes_booleans: false,
    needs_type: true,
    requires_listed: true,
    ..STANDARD
};

const XAI: SchemaRules = SchemaRules {
    flat_top: true,
    told: &["minContains", "maxContains"],
    takes_value: |value| !value.text().contains('/'),
    plain_patterns: true,
    takes_booleans: false,
    ..STANDARD
};

/// Anthropic's list is the whole of this, and OpenAI's its start.
#[rustfmt::skip]
const NOT_STRICT: &[&str] = &[
    "not", "if", "then", "else", "dependentRequired", "dependentSchemas", "dependencies", "patternProperties",
    "propertyNames", "minProperties", "maxProperties", "unevaluatedProperties", "unevaluatedItems", "prefixItems",
    "contains", "minContains", "maxContains", "uniqueItems",
    "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "minLength", "maxLength", "maxItems",
];
/// Likewise.
const STRICT_FORMATS: &[&str] =
    &["date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid", "uri"];

const OPENAI_STRICT: SchemaRules = SchemaRules {
    references: References::Defined { homes: &["$defs", "definitions"], beside: &[] },
    unions: Unions::Alone,
    told: NOT_STRICT.split_at(18).0,
    takes_value: is_scalar,
    formats: Some(STRICT_FORMATS.split_at(9).0),
    takes_booleans: false,
    needs_type: true,
    requires_listed: true,
    closes_objects: true,
    refuses_optional: true,
    ..OPENAI
};

const ANTHROPIC_STRICT: SchemaRules = SchemaRules {
    references: References::Defined { homes: &["$defs", "definitions"], beside: &["description", "title", "default"] },
    unions: Unions::Alone,
    told: NOT_STRICT,
    takes_value: is_scalar,
    formats: Some(STRICT_FORMATS),
    min_items_max: 1,
    plain_patterns: true,
    takes_booleans: false,
    needs_type: true,
    closes_objects: true,
    refuses_recursion: true,
    ..ANTHROPIC
};

pub const BASIC: SchemaRules = SchemaRules {
    flat_top: true,
    references: References::Inlined,
    unions: Unions::Folded,
    takes_value: |value| !value.text().is_empty() && !value.text().contains('/'),
    takes_booleans: false,
    needs_properties: true,
    needs_items: true,
    needs_type: true,
    requires_listed: true,
    is_basic: true,
    ..STANDARD
};

fn is_scalar(value: &Json) -> bool {
    !value.is_object() && !value.is_array()
}

impl SchemaRules {
    /// `None` for a target that takes anything.
    pub fn of(target: ToolSchemas, is_strict: bool) -> Option<&'static Self> {
        Some(match target {
            ToolSchemas::Any => return None,
            ToolSchemas::Standard => &STANDARD,
            ToolSchemas::Anthropic if is_strict => &ANTHROPIC_STRICT,
            ToolSchemas::Anthropic => &ANTHROPIC,
            ToolSchemas::OpenAi if is_strict => &OPENAI_STRICT,
            ToolSchemas::OpenAi => &OPENAI,
            ToolSchemas::Gemini => &GEMINI,
            ToolSchemas::Moonshot => &MOONSHOT,
            ToolSchemas::Xai => &XAI,
            ToolSchemas::Basic => &BASIC,
        })
    }
}
