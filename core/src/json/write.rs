//! Writes JSON in the order given.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt::Write;
use std::rc::Rc;

use super::{Json, string};

/// Spares a small object the steps of growing from nothing.
const FIELD_ROOM_BYTES: usize = 48;

pub trait ToJson {
    fn write_json(&self, out: &mut String);

    fn to_json(&self) -> String {
        let mut out = String::new();
        self.write_json(&mut out);
        out
    }
}

/// Text that already is minified JSON.
pub struct Raw<'a>(pub &'a str);

/// An object under construction.
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct Object {
    /// Empty, or everything but the closing brace.
    open: String,
}

impl Object {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn with_capacity(bytes: usize) -> Self {
        Self { open: String::with_capacity(bytes) }
    }

    pub fn field(mut self, key: &str, value: &(impl ToJson + ?Sized)) -> Self {
        self.key(key);
        value.write_json(&mut self.open);
        self
    }

    /// Writes the field only if there is a value.
    pub fn optional(self, key: &str, value: &Option<impl ToJson>) -> Self {
        match value {
            Some(value) => self.field(key, value),
            None => self,
        }
    }

    /// Writes the field only if it is true.
    pub fn flag(self, key: &str, value: bool) -> Self {
        self.optional(key, &value.then_some(true))
    }

    /// Writes the list only if it has items.
    pub fn list(self, key: &str, items: &[impl ToJson]) -> Self {
        self.optional(key, &(!items.is_empty()).then_some(items))
    }

    /// Writes every field of `object`.
    pub fn spread(self, object: &Json) -> Self {
        object.entries().fold(self, |own, (key, value)| own.field(&key, &value))
    }

    pub fn text(mut self) -> String {
        self.open.push_str(if self.open.is_empty() { "{}" } else { "}" });
        self.open
    }

    pub fn json(self) -> Json {
        Json::trusted(self.text())
    }

    fn key(&mut self, key: &str) {
        self.open.reserve(key.len() + FIELD_ROOM_BYTES);
        self.open.push(if self.open.is_empty() { '{' } else { ',' });
        string::encode(key, &mut self.open);
        self.open.push(':');
    }
}

impl ToJson for Object {
    fn write_json(&self, out: &mut String) {
        out.push_str(if self.open.is_empty() { "{" } else { &self.open });
        out.push('}');
    }
}

impl ToJson for Raw<'_> {
    fn write_json(&self, out: &mut String) {
        out.push_str(self.0);
    }
}

impl ToJson for Json {
    fn write_json(&self, out: &mut String) {
        // With room for what closes it, or a large value would be moved for the sake of a bracket.
        out.reserve(self.raw().len() + 32);
        out.push_str(self.raw());
    }
}

impl ToJson for str {
    fn write_json(&self, out: &mut String) {
        string::encode(self, out);
    }
}

impl<T: ToJson> ToJson for Option<T> {
    fn write_json(&self, out: &mut String) {
        match self {
            Some(value) => value.write_json(out),
            None => out.push_str("null"),
        }
    }
}

impl<T: ToJson> ToJson for [T] {
    fn write_json(&self, out: &mut String) {
        out.push('[');
        for (at, item) in self.iter().enumerate() {
            if at > 0 {
                out.push(',');
            }
            item.write_json(out);
        }
        out.push(']');
    }
}

impl<T: ToJson, const N: usize> ToJson for [T; N] {
    fn write_json(&self, out: &mut String) {
        self.as_slice().write_json(out);
    }
}

impl ToJson for bool {
    fn write_json(&self, out: &mut String) {
        out.push_str(if *self { "true" } else { "false" });
    }
}

/// To three decimals, rounded half up, which is how the log stores shares and ratios.
impl ToJson for f64 {
    fn write_json(&self, out: &mut String) {
        let thousandths = (self.abs() * 1000.0 + 0.5) as u64;
        let sign = if *self < 0.0 { "-" } else { "" };
        out.push_str(&format!("{sign}{}.{:03}", thousandths / 1000, thousandths % 1000));
    }
}

impl<V: ToJson> ToJson for BTreeMap<String, V> {
    fn write_json(&self, out: &mut String) {
        self.iter().fold(Object::new(), |object, (name, value)| object.field(name, value)).write_json(out);
    }
}

macro_rules! as_whole_number {
    ($($type:ty),*) => {$(
        impl ToJson for $type {
            fn write_json(&self, out: &mut String) {
                // Writing to a string cannot fail.
                let _ = write!(out, "{self}");
            }
        }
    )*};
}
as_whole_number!(u32, u64, usize);

macro_rules! as_dereferenced {
    ($([$($generics:tt)*] $type:ty),*) => {$(
        impl<$($generics)*> ToJson for $type {
            fn write_json(&self, out: &mut String) {
                (**self).write_json(out);
            }
        }
    )*};
}
as_dereferenced!([] String, [] Cow<'_, str>, [T: ToJson] Vec<T>, [T: ToJson + ?Sized] &T, [T: ToJson + ?Sized] Rc<T>);
