//! The errors of stores, and their words.

/// Any error. `?` and `.into()` make one from an error type or from text.
pub type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// The error and its causes, without those that an outer one already quotes.
pub fn describe(error: &dyn std::error::Error) -> String {
    let mut text = error.to_string();
    for cause in std::iter::successors(error.source(), |cause| cause.source()).map(ToString::to_string) {
        if !text.contains(&cause) {
            text = format!("{text}: {cause}");
        }
    }
    text
}

#[cfg(any(feature = "file", feature = "postgres", feature = "sqlite"))]
pub fn not_opened(error: anyhow::Error) -> turnlog_core::Error {
    use turnlog_core::{Code, Error};

    error.downcast().unwrap_or_else(|error| {
        Error::new(Code::StoreFailed, format!("The store could not be opened: {}", describe(&*error)))
    })
}

/// What an optional method gives by default.
#[derive(Debug)]
pub struct Unsupported;

impl std::fmt::Display for Unsupported {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("the store does not implement this optional method")
    }
}

impl std::error::Error for Unsupported {}
