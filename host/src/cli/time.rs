//! Times as text, always in UTC.

use jiff::Timestamp;

/// RFC 3339, to the second. A time beyond the year 9999 shows as that year's end.
pub fn timestamp(unix_ms: u64) -> String {
    let time = i64::try_from(unix_ms).ok().and_then(|ms| Timestamp::from_millisecond(ms).ok());
    format!("{:.0}", time.unwrap_or(Timestamp::MAX))
}
