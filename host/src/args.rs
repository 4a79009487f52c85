//! The JSON arguments of a command, joined as text so that users' messages keep their bytes.

use serde::Serialize;

#[derive(Debug, Clone, Default)]
#[must_use]
pub struct Args {
    /// The fields so far, with no braces.
    fields: String,
}

impl Args {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn field(self, name: &str, value: impl Serialize) -> Self {
        self.raw(name, &to_json(value))
    }

    pub fn optional(self, name: &str, value: Option<impl Serialize>) -> Self {
        match value {
            Some(value) => self.field(name, value),
            None => self,
        }
    }

    /// `json` must be one valid value.
    pub fn raw(mut self, name: &str, json: &str) -> Self {
        if !self.fields.is_empty() {
            self.fields.push(',');
        }
        self.fields.extend([&to_json(name), ":", json]);
        self
    }

    pub fn text(&self) -> String {
        ["{", &self.fields, "}"].concat()
    }
}

pub fn to_json(value: impl Serialize) -> String {
    serde_json::to_string(&value).expect("the host serialises only plain data with text keys")
}
