//! Dates as other programs write them, read as milliseconds since 1970.

use crate::json::Json;

/// From RFC 3339 text, or a number of seconds or milliseconds.
pub fn time_ms(json: &Json) -> Option<u64> {
    // As milliseconds this is in 1973, and as seconds in the year 5138.
    const SECONDS_MAX: f64 = 1e11;
    const MS_MAX: f64 = 1e14;
    if let Some(text) = json.as_str() {
        return rfc_3339_ms(&text);
    }
    let number = json.as_f64().filter(|number| (0.0..MS_MAX).contains(number))?;
    Some(if number < SECONDS_MAX { number * 1000.0 } else { number } as u64)
}

/// From `Fri, 25 Dec 2026 05:00:00 GMT`.
pub fn http_date_ms(text: &str) -> Option<u64> {
    let name = text.as_bytes().get(8..11)?;
    let month = b"JanFebMarAprMayJunJulAugSepOctNovDec".chunks(3).position(|own| own == name)?;
    let days = days_since_1970(digits(text, 12, 4)?, month as i64 + 1, digits(text, 5, 2)?);
    u64::try_from((days * 86_400 + seconds_of_day(text, 17)?) * 1000).ok()
}

fn rfc_3339_ms(text: &str) -> Option<u64> {
    let days = days_since_1970(digits(text, 0, 4)?, digits(text, 5, 2)?, digits(text, 8, 2)?);
    let mut seconds = days * 86_400 + seconds_of_day(text, 11)?;
    let (mut ms, mut zone) = (0, 19);
    if text.as_bytes().get(zone) == Some(&b'.') {
        zone += 1;
        let mut worth = 100;
        while let Some(digit) = digits(text, zone, 1) {
            (ms, worth, zone) = (ms + digit * worth, worth / 10, zone + 1);
        }
    }
    if let Some(sign @ (b'+' | b'-')) = text.as_bytes().get(zone) {
        let minutes = if text.len() > zone + 3 { digits(text, text.len() - 2, 2)? } else { 0 };
        let offset = (digits(text, zone + 1, 2)? * 60 + minutes) * 60;
        seconds += if *sign == b'-' { offset } else { -offset };
    }
    u64::try_from(seconds * 1000 + ms).ok()
}

/// Of the `hh:mm:ss` at `at`.
fn seconds_of_day(text: &str, at: usize) -> Option<i64> {
    Some(digits(text, at, 2)? * 3600 + digits(text, at + 3, 2)? * 60 + digits(text, at + 6, 2)?)
}

fn digits(text: &str, at: usize, length: usize) -> Option<i64> {
    let add = |number: i64, byte: &u8| byte.is_ascii_digit().then(|| number * 10 + i64::from(byte - b'0'));
    text.as_bytes().get(at..at + length)?.iter().try_fold(0, add)
}

/// Counts years from March, which puts the leap day last.
fn days_since_1970(year: i64, month: i64, day: i64) -> i64 {
    let (year, month) = if month <= 2 { (year - 1, month + 9) } else { (year, month - 3) };
    year * 365 + year / 4 - year / 100 + year / 400 + (153 * month + 2) / 5 + day - 719_469
}

#[cfg(test)]
mod tests {
    use super::{Json, time_ms};

    #[test]
    fn reads_each_spelling_of_a_time() {
        for (json, expected) in [
            (r#""2026-07-21T22:34:21.635Z""#, Some(1_784_673_261_635)),
            (r#""2026-07-22T00:34:21.635999+02:00""#, Some(1_784_673_261_635)),
            (r#""2024-02-29 00:00:00""#, Some(1_709_164_800_000)),
            ("1784673261635", Some(1_784_673_261_635)),
            ("1784673261.5", Some(1_784_673_261_500)),
            (r#""2026-07-21T17:04:21.6-0530""#, Some(1_784_673_261_600)),
            (r#""yesterday""#, None),
            ("-1", None),
        ] {
            assert_eq!(time_ms(&Json::parse(json).unwrap()), expected, "{json}");
        }
    }
}
