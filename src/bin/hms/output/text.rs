//! Values as text that is safe on a terminal.

use std::borrow::Cow;
use std::time::{Duration, UNIX_EPOCH};

use indicatif::HumanCount;

/// The end of the year 9999, beyond which RFC 3339 has no form.
const LAST_SECOND: i64 = 253_402_300_799;

/// Control characters, and the invisible ones that break or reorder a line.
fn is_harmful(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{feff}')
        || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{206f}')
}

fn escaped(text: &str, escape: impl Fn(char) -> String) -> Cow<'_, str> {
    if !text.contains(is_harmful) {
        return text.into();
    }
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if is_harmful(c) { shown.push_str(&escape(c)) } else { shown.push(c) }
    }
    shown.into()
}

/// `text` with what a terminal would act on written as `\n` or `\u{1b}`.
pub(crate) fn harmless(text: &str) -> Cow<'_, str> {
    escaped(text, |c| c.escape_default().to_string())
}

/// The same value. JSON itself lets DEL, the C1 controls and bidi overrides through.
pub(super) fn harmless_json(json: &str) -> Cow<'_, str> {
    escaped(json, |c| format!("\\u{:04x}", u32::from(c)))
}

/// Seconds since the Unix epoch, in UTC; `None` for zero, which Hive uses for "unknown".
pub(crate) fn timestamp(seconds: i64) -> Option<String> {
    let is_valid = (1..=LAST_SECOND).contains(&seconds);
    let time = is_valid.then(|| UNIX_EPOCH + Duration::from_secs(seconds.unsigned_abs()))?;
    Some(humantime::format_rfc3339_seconds(time).to_string())
}

/// `1 event`, `1,200 events`.
pub(crate) fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", HumanCount(count), if count == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_out_of_range_are_left_out() {
        assert_eq!(timestamp(LAST_SECOND).unwrap(), "9999-12-31T23:59:59Z");
        for seconds in [i64::MIN, -1, 0, LAST_SECOND + 1, i64::MAX] {
            assert_eq!(timestamp(seconds), None);
        }
    }
}
