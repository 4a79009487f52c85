//! What the commands' options have in common.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use turnlog::api::Setting;
use turnlog::{Dialect, Error, Session, Settings, Turnlog};

/// Reads one of `dialects`, and lists them in help and completions.
pub fn dialect_parser(dialects: &[Dialect]) -> impl TypedValueParser<Value = Dialect> {
    PossibleValuesParser::new(dialects.iter().map(|dialect| dialect.as_str())).try_map(|word| word.parse())
}

/// A flag that is left out leaves its setting as it is.
pub fn setting<T>(flag: Option<impl Into<T>>) -> Setting<T> {
    flag.map_or(Setting::Keep, |value| Setting::Set(value.into()))
}

/// An empty session in memory, on which a command shows its wrong options before any thread is made or changed.
pub async fn rehearsal(log: &Turnlog, settings: Settings) -> Result<Session, Error> {
    // The real run gives the same warnings again.
    log.clone().on_event(|_| {}).ephemeral(settings).await
}
