//! A command's options, to which the driver adds what only it knows.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};
use turnlog_core::{Code, Error};

pub fn encode(value: &impl Serialize) -> Result<String, Error> {
    serde_json::to_string(value)
        .map_err(|error| Error::new(Code::InvalidArgument, format!("The value cannot be written as JSON: {error}.")))
}

/// The values stay text, so that users' messages keep their bytes.
#[derive(Clone)]
pub struct Arguments(BTreeMap<String, Box<RawValue>>);

impl Arguments {
    pub fn parse(json: &str) -> Result<Self, Error> {
        serde_json::from_str(json).map(Self).map_err(|error| {
            Error::new(Code::InvalidArgument, format!("A command's options must be a JSON object: {error}."))
        })
    }

    pub fn with(mut self, name: &str, value: impl Serialize) -> Self {
        self.0.insert(name.into(), to_raw_value(&value).expect("the driver adds only plain data"));
        self
    }

    pub fn without(mut self, name: &str) -> Self {
        self.0.remove(name);
        self
    }

    pub fn text(&self) -> String {
        serde_json::to_string(&self.0).expect("the keys are text")
    }
}
