//! A JSON value that grows piece by piece, at a cost in proportion to each piece.

use crate::json::{Json, ToJson};

#[derive(Debug, Clone)]
pub enum Partial {
    Value(Json),
    /// What stands between a string's quotation marks, still escaped, so that a split surrogate pair joins again.
    Text(String),
    List(Vec<Partial>),
    Object(Vec<(String, Partial)>),
}

impl Default for Partial {
    fn default() -> Self {
        Self::Value(Json::NULL)
    }
}

impl From<Json> for Partial {
    fn from(value: Json) -> Self {
        Self::Value(value)
    }
}

/// What stands between the quotation marks of `text`; nothing if it is no string.
pub fn escaped(text: &Json) -> &str {
    text.raw().strip_prefix('"').and_then(|text| text.strip_suffix('"')).unwrap_or_default()
}

impl Partial {
    /// The field's value, added as `null` if it is new. A partial value that is no object becomes an empty one first.
    pub fn field(&mut self, key: &str) -> &mut Partial {
        match self {
            Self::Object(fields) => {
                let at = fields.iter().position(|(name, _)| name == key).unwrap_or(fields.len());
                if at == fields.len() {
                    fields.push((key.to_owned(), Self::default()));
                }
                &mut fields[at].1
            }
            other => {
                *other = Self::Object(other.json().entries().map(|(key, value)| (key.into(), value.into())).collect());
                other.field(key)
            }
        }
    }

    /// The list's items. A partial value that is no list becomes an empty one first.
    pub fn items(&mut self) -> &mut Vec<Partial> {
        match self {
            Self::List(items) => items,
            other => {
                *other = Self::List(other.json().items().map(Self::Value).collect());
                other.items()
            }
        }
    }

    /// Adds the string `piece` to this string. A partial value that is no string becomes an empty one first.
    pub fn append(&mut self, piece: &Json) {
        match self {
            Self::Text(text) => text.push_str(escaped(piece)),
            other => *other = Self::Text([escaped(&other.json()), escaped(piece)].concat()),
        }
    }

    pub fn set(&mut self, key: &str, value: &Json) {
        *self.field(key) = value.detached().into();
    }

    /// Sets each field of `object` that is not `null`.
    pub fn update(&mut self, object: &Json) {
        for (key, value) in object.entries().filter(|(_, value)| !value.is_null()) {
            self.set(&key, &value);
        }
    }

    /// Adds a delta's field by the rule that most streams follow: strings and lists grow, objects merge, and names,
    /// ids and other values are replaced.
    pub fn merge_field(&mut self, key: &str, delta: &Json) {
        let is_label = matches!(key, "role" | "id" | "type" | "name" | "format" | "channel");
        if delta.is_null() || is_label && delta.is("") {
            return;
        }
        let own = self.field(key);
        if delta.is_string() && !is_label {
            own.append(delta);
        } else if delta.is_array() {
            own.items().extend(delta.items().map(|item| item.detached().into()));
        } else if delta.entries().next().is_some() {
            own.merge(delta);
        } else if !delta.is_object() || matches!(own, Self::Value(value) if value.is_null()) {
            *own = delta.detached().into();
        }
    }

    pub fn merge(&mut self, delta: &Json) {
        for (key, value) in delta.entries() {
            self.merge_field(&key, &value);
        }
    }

    /// A copy of one field, so only for those that are short.
    pub fn get(&self, key: &str) -> Json {
        match self {
            Self::Object(fields) => {
                fields.iter().find(|(name, _)| name == key).map_or(Json::NULL, |(_, own)| own.json())
            }
            Self::Value(value) => value.get(key),
            Self::Text(_) | Self::List(_) => Json::NULL,
        }
    }

    pub fn json(&self) -> Json {
        match self {
            Self::Value(value) => value.clone(),
            other => Json::of(other),
        }
    }
}

impl ToJson for Partial {
    fn write_json(&self, out: &mut String) {
        match self {
            Self::Value(value) => value.write_json(out),
            Self::Text(text) => out.extend(["\"", text, "\""]),
            Self::List(items) => items.write_json(out),
            Self::Object(fields) => {
                out.push('{');
                for (at, (key, value)) in fields.iter().enumerate() {
                    out.push_str(if at > 0 { "," } else { "" });
                    key.write_json(out);
                    out.push(':');
                    value.write_json(out);
                }
                out.push('}');
            }
        }
    }
}
