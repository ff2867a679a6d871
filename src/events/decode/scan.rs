//! The fast way to split a body into members.
//!
//! Nearly all of a body is JSON inside JSON strings, with an escape every few bytes, where a general
//! parser stops at each. This checks the same things a block at a time. It takes only JSON without
//! white space between members, as Hive writes it, and answers `None` to all else.

use serde_json::value::RawValue;

use super::body::Text;

const BLOCK: usize = 64;
/// How many bytes before a quote decide, in all but rare cases, whether it is escaped.
const CONTEXT: usize = 4;

/// The keys of the object `text`, each with the text of its value. A repeat of the well-formed
/// string `known` is passed without a second check.
pub(super) fn members<'a>(text: &'a str, known: Option<&str>) -> Option<Vec<(Text<'a>, &'a str)>> {
    let bytes = text.as_bytes();
    let mut members = Vec::with_capacity(16);
    let mut at = 0;
    while *bytes.get(at)? == if at == 0 { b'{' } else { b',' } {
        let key = text.get(at + 1..)?.strip_prefix('"')?;
        let key = &key[..key.bytes().position(|byte| matches!(byte, b'"' | b'\\' | ..b' '))?];
        let start = at + key.len() + 4;
        if bytes.get(start - 2..start)? != b"\":" {
            return None;
        }
        at = match bytes.get(start..start + 2)? {
            [b'"', _] => match known.filter(|known| text[start..].starts_with(known)) {
                Some(known) => start + known.len(),
                None => string_end(bytes, start)?,
            },
            b"[\"" => strings(text, start)?.1,
            _ => {
                let mut values = serde_json::Deserializer::from_str(&text[start..]).into_iter();
                let value: &RawValue = values.next()?.ok()?;
                (values.byte_offset() == value.get().len()).then_some(start + value.get().len())?
            }
        };
        members.push((Text(key.into()), &text[start..at]));
    }
    (at > 0 && &bytes[at..] == b"}").then_some(members)
}

/// The text of each item in the array of strings at `start`, and where the array ends.
pub(super) fn strings(text: &str, start: usize) -> Option<(Vec<&str>, usize)> {
    let bytes = text.as_bytes();
    let (mut items, mut at) = (Vec::new(), start);
    while bytes.get(at..at + 2) == Some(if at == start { b"[\"" } else { b",\"" }) {
        let end = string_end(bytes, at + 1)?;
        items.push(&text[at + 1..end]);
        at = end;
    }
    (at > start && *bytes.get(at)? == b']').then_some((items, at + 1))
}

/// The offset just past the string whose opening quote is at `start`, if it is well-formed.
fn string_end(bytes: &[u8], start: usize) -> Option<usize> {
    let mut at = start + 1;
    while at < bytes.len() {
        let window = at.checked_sub(CONTEXT).and_then(|from| bytes[from..].first_chunk());
        if !window.is_some_and(is_ordinary) {
            for at in at..bytes.len().min(at + BLOCK) {
                let byte = bytes[at];
                if byte == b'\\' || (byte >= b' ' && byte != b'"' && bytes[at - 1] != b'\\') {
                    continue;
                }
                let backslashes = bytes[..at].iter().rev().take_while(|b| **b == b'\\').count();
                match (backslashes % 2 == 1, byte) {
                    (false, b'"') => return Some(at + 1),
                    (false, b' '..) | (true, b'"' | b'/' | b'b' | b'f' | b'n' | b'r' | b't') => {}
                    (true, b'u')
                        if bytes.get(at + 1..at + 5)?.iter().all(u8::is_ascii_hexdigit) => {}
                    _ => return None,
                }
            }
        }
        at += BLOCK;
    }
    None
}

/// Whether a block surely lies within its string: it has no control character, no escapes but
/// `\\` and `\"`, and one or three backslashes before each quote. Without branches, so that the
/// compiler uses vector instructions.
fn is_ordinary(window: &[u8; CONTEXT + BLOCK]) -> bool {
    let mut unusual = 0u8;
    for at in CONTEXT..CONTEXT + BLOCK {
        let slash = |back: usize| window[at - back] == b'\\';
        let quote = window[at] == b'"';
        let escaped = slash(1) & (!slash(2) | (slash(3) & !slash(4)));
        let other_escape = slash(1) & !slash(0) & !quote;
        unusual |= u8::from((window[at] < b' ') | (quote & !escaped) | other_escape);
    }
    unusual == 0
}
