//! Passes the core's warnings to the client, as headers. They may quote a request, so they stay out of the log.

use std::sync::{Arc, Mutex, PoisonError};

use axum::http::{HeaderMap, HeaderName, HeaderValue};
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use turnlog::Event;

pub const HEADER: HeaderName = HeaderName::from_static("turnlog-warning");

/// Together these stay within the 4 KB of headers that a proxy such as nginx takes by default.
const WARNINGS_MAX: usize = 3;
const WARNING_BYTES_MAX: usize = 1000;
const ESCAPED: &AsciiSet = &CONTROLS.add(b'%');

/// Those of one request.
#[derive(Clone, Default)]
pub struct Warnings(Arc<Mutex<HeaderMap>>);

impl Warnings {
    /// It may outlive the request, and then does nothing.
    pub fn listener(&self) -> impl Fn(&Event) + Send + Sync + use<> {
        let headers = Arc::downgrade(&self.0);
        move |event| {
            let (Event::Warning(warning), Some(headers)) = (event, headers.upgrade()) else { return };
            let mut headers = headers.lock().unwrap_or_else(PoisonError::into_inner);
            if headers.len() < WARNINGS_MAX {
                headers.append(HEADER, header_value(&warning.message));
            }
        }
    }

    pub fn headers(&self) -> HeaderMap {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }
}

fn header_value(message: &str) -> HeaderValue {
    let mut text = String::new();
    for character in message.chars() {
        text.extend(utf8_percent_encode(character.encode_utf8(&mut [0; 4]), ESCAPED));
        if text.len() >= WARNING_BYTES_MAX {
            break;
        }
    }
    HeaderValue::try_from(text).expect("it is printable ASCII")
}
