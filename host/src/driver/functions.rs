//! The caller's functions for one session.

use std::sync::Arc;

use serde_json::{Value, json};

use super::Listener;
use crate::Turnlog;
use crate::model::DynModel;

#[derive(Default)]
pub struct Functions {
    pub summarize: Option<Arc<dyn DynModel>>,
    pub on_event: Option<Listener>,
}

impl Functions {
    /// Tells the core which functions there are.
    pub fn declaration(&self, log: &Turnlog) -> Value {
        let summarize = log.summarizer.as_ref().map_or(self.summarize.is_some().into(), |(target, _)| target.clone());
        json!({ "summarize": summarize, "onEntry": self.on_event.is_some() })
    }
}
