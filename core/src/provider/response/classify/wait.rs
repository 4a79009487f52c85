//! How long a provider asks its client to wait.

use crate::model::calendar::http_date_ms;
use crate::provider::response::ProviderError;

pub fn header(error: &ProviderError, name: &str) -> Option<String> {
    let (_, value) = error.headers.entries().find(|(key, _)| key.eq_ignore_ascii_case(name))?;
    Some(value.plain().trim().to_owned())
}

/// From the headers, or else from `words`: Gemini names the delay in the body, and OpenAI in its message too.
pub fn retry_after_ms(error: &ProviderError, words: &str) -> Option<u64> {
    // The core has no clock, so a date is compared with the response's own.
    let until = |date: &str| Some(http_date_ms(date)?.saturating_sub(http_date_ms(&header(error, "date")?)?));
    let in_words = |lead: &str| duration_ms(words.split_once(lead)?.1);
    (header(error, "retry-after-ms").and_then(|count| scaled(&count, 1)))
        .or_else(|| header(error, "retry-after").and_then(|value| scaled(&value, 1000).or_else(|| until(&value))))
        .or_else(|| ["retrydelay ", "try again in ", "retry in ", "retry after "].into_iter().find_map(in_words))
}

fn scaled(count: &str, unit_ms: u64) -> Option<u64> {
    let count = count.parse::<f64>().ok().filter(|count| (0.0..1e9).contains(count))?;
    Some((count * unit_ms as f64).round() as u64)
}

/// Reads `1m26.4s`, `250ms` or `20 seconds` from the start of `text`.
fn duration_ms(mut text: &str) -> Option<u64> {
    const UNITS: [(&str, u64); 5] = [("ms", 1), ("milli", 1), ("s", 1000), ("m", 60_000), ("h", 3_600_000)];
    let mut total: Option<u64> = None;
    while let Some(end) = text.find(|letter: char| !letter.is_ascii_digit() && letter != '.')
        && let (count, rest) = (&text[..end], text[end..].trim_start())
        && let Some((unit, unit_ms)) = UNITS.iter().find(|(unit, _)| rest.starts_with(unit))
        && let Some(ms) = scaled(count, *unit_ms)
    {
        total = Some(total.unwrap_or(0).saturating_add(ms));
        text = &rest[unit.len()..];
    }
    total
}
