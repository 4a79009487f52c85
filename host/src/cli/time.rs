//! Times as text, always in UTC.

use jiff::Timestamp;

/// RFC 3339, to the second. A time beyond the year 9999 shows as that year's end.
pub fn timestamp(unix_ms: u64) -> String {
    let time = i64::try_from(unix_ms).ok().and_then(|ms| Timestamp::from_millisecond(ms).ok());
    format!("{:.0}", time.unwrap_or(Timestamp::MAX))
}

/// A time on the command line, in milliseconds since 1970: so long ago, a date, or RFC 3339.
pub fn parse(text: &str) -> Result<u64, String> {
    let units = [("m", 60_000), ("min", 60_000), ("h", 3_600_000), ("d", 86_400_000), ("w", 7 * 86_400_000)];
    let ago =
        units.iter().find_map(|(unit, ms)| text.strip_suffix(*unit)?.parse::<u32>().ok().map(|n| i64::from(n) * ms));
    let stated = || text.parse().or_else(|_| format!("{text}T00:00Z").parse()).ok().map(Timestamp::as_millisecond);
    let unix_ms = ago.map(|ago| Timestamp::now().as_millisecond() - ago).or_else(stated);
    let expected = "write how long ago (90min, 12h, 30d, 2w), a date in UTC (2026-03-01), or 2026-03-01T12:00:00+01:00";
    unix_ms.map(|unix_ms| unix_ms.max(0).unsigned_abs()).ok_or_else(|| expected.into())
}

/// As [`parse`], for `--older-than`, where people think in months and a slip deletes nearly everything.
pub fn parse_age(text: &str) -> Result<u64, String> {
    if text.strip_suffix(['m', 'M']).is_some_and(|count| count.parse::<u32>().is_ok()) {
        return Err("`m` could be minutes or months. Write minutes as 3min, and months in days, as 90d".into());
    }
    parse(text)
}
