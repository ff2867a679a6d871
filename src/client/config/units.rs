//! Durations and sizes, spelt as Hive spells them.

use std::time::Duration;

/// Reads `30s`, `1.5 hours` or `250ms`. A bare number is in seconds.
pub(super) fn duration(text: &str) -> Result<Duration, &'static str> {
    const EXPECTED: &str = "is not a duration such as 30s; the units are ns, us, ms, s, m, h and d";
    const SECOND: u64 = 1_000_000_000;
    let nanoseconds = scaled(text, |unit| {
        Some(match unit {
            "ns" | "nsec" | "nsecs" | "nanosecond" | "nanoseconds" => 1,
            "us" | "usec" | "usecs" | "microsecond" | "microseconds" => 1_000,
            "ms" | "msec" | "msecs" | "millisecond" | "milliseconds" => 1_000_000,
            // Old templates wrote Java's long literals, such as 1800L.
            "" | "l" | "s" | "sec" | "secs" | "second" | "seconds" => SECOND,
            "m" | "min" | "mins" | "minute" | "minutes" => 60 * SECOND,
            "h" | "hour" | "hours" => 3600 * SECOND,
            "d" | "day" | "days" => 86_400 * SECOND,
            _ => return None,
        })
    });
    nanoseconds.map(Duration::from_nanos).ok_or(EXPECTED)
}

/// Reads `100mb` or `1 GiB`. Both spellings count in powers of 1,024, as in Hive.
pub(super) fn size(text: &str) -> Result<u64, &'static str> {
    let bytes = scaled(text, |unit| {
        Some(match unit {
            "" | "b" | "byte" | "bytes" => 1,
            "k" | "kb" | "kib" => 1 << 10,
            "m" | "mb" | "mib" => 1 << 20,
            "g" | "gb" | "gib" => 1 << 30,
            "t" | "tb" | "tib" => 1 << 40,
            _ => return None,
        })
    });
    bytes.ok_or("is not a size such as 100mb; the units are b, kb, mb, gb and tb")
}

/// A number times its unit. What is too large becomes the largest.
fn scaled(text: &str, factor: impl Fn(&str) -> Option<u64>) -> Option<u64> {
    let text = text.trim().to_ascii_lowercase();
    let digits = text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len());
    let (number, unit) = text.split_at(digits);
    let factor = factor(unit.trim_start())?;
    match number.parse::<u64>() {
        Ok(whole) => Some(whole.saturating_mul(factor)),
        Err(_) => Some((number.parse::<f64>().ok()? * factor as f64).round() as u64),
    }
}
