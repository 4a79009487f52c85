//! The checks on an option that its type cannot make.

use crate::error::{Code, Error, Result};
use crate::json::{Json, mismatch};
use crate::limits::{MESSAGE_BYTES_MAX, PAGE_ROWS_MAX, WHOLE_NUMBER_MAX};

pub fn positive(name: &str, number: Option<u64>) -> Result<Option<u64>> {
    match number {
        Some(0) => Err(mismatch(name, "a whole number above 0", &Json::of(&0_u64))),
        number => Ok(number),
    }
}

pub fn timeout(name: &str, milliseconds: Option<u64>) -> Result<Option<u32>> {
    // Timers take a signed 32-bit delay, and fire at once beyond it.
    Ok(positive(name, milliseconds)?.map(|milliseconds| milliseconds.min(i32::MAX as u64) as u32))
}

/// Refuses a duration or a time in seconds, which would match nothing, and one in microseconds, which would match all.
pub fn point_in_time(name: &str, time: u64, now_ms: u64) -> Result<u64> {
    const YEARS_20: u64 = 631_152_000_000;
    const YEAR_5000: u64 = 95_617_584_000_000;
    let is_too_early = (1..YEARS_20).contains(&time) && now_ms >= YEARS_20;
    if is_too_early || (YEAR_5000..WHOLE_NUMBER_MAX).contains(&time) {
        let mistake = if is_too_early { "a duration, or a time in seconds" } else { "a time in microseconds" };
        return Err(Error::invalid_argument(format!(
            "`{name}` is {time}, which looks like {mistake}. Pass a time in milliseconds since 1970, such as \
             Date.now() - 90 * 86_400_000."
        )));
    }
    Ok(time)
}

/// The size of a page, from the option `limit`.
pub fn page_size(limit: Option<u64>, default: usize) -> Result<usize> {
    match positive("limit", limit)? {
        None => Ok(default),
        Some(limit) if limit <= PAGE_ROWS_MAX as u64 => Ok(limit as usize),
        Some(limit) => Err(too_large("`limit`", limit, PAGE_ROWS_MAX, "rows", "Read it in pages")),
    }
}

/// Holds one message, result or custom value to the stated size.
pub fn within_message_limit(what: &str, json: &Json) -> Result<()> {
    bytes_within_message_limit(what, json.bytes())
}

pub fn bytes_within_message_limit(what: &str, bytes: u64) -> Result<()> {
    if bytes > MESSAGE_BYTES_MAX as u64 {
        return Err(too_large(what, bytes, MESSAGE_BYTES_MAX, "bytes", "Split it, or refer to a file"));
    }
    Ok(())
}

pub fn too_large(what: &str, size: u64, limit: usize, unit: &str, remedy: &str) -> Error {
    Error::new(Code::LimitExceeded, format!("{what} has {size} {unit}; the limit is {limit}. {remedy}."))
}
