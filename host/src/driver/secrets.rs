//! The caller's `secrets` function.

use std::sync::Arc;

use serde::Deserialize;
use turnlog_core::protocol::Callback;
use turnlog_stores::BoxError;

use super::encode;

pub type SecretsFunction = Arc<dyn Fn(&str) -> Result<String, BoxError> + Send + Sync>;

pub fn is_asked(callback: Callback, args: &str) -> bool {
    callback == Callback::Policy && args.starts_with(r#"{"secrets":"#)
}

/// Gives the JSON of what the texts in `args` become.
pub fn call(replace: Option<&SecretsFunction>, args: &str) -> Result<String, BoxError> {
    #[derive(Deserialize)]
    struct Question {
        secrets: Vec<String>,
    }
    let (replace, Question { secrets }) = (replace.ok_or("there is no such function")?, serde_json::from_str(args)?);
    Ok(encode(&secrets.iter().map(|text| replace(text)).collect::<Result<Vec<_>, _>>()?)?)
}
