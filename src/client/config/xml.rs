//! One Hadoop configuration file: bytes in, properties and includes out. No entity of a DTD is ever resolved.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use quick_xml::events::{BytesRef, BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

const MAX_NESTING: usize = 32;

#[derive(Debug)]
pub(super) enum Item {
    Property(Property),
    Include { href: String, fallback: Option<Vec<Item>> },
}

#[derive(Debug, Default)]
pub(super) struct Property {
    pub(super) name: String,
    pub(super) value: String,
    pub(super) is_final: bool,
    /// Why the value cannot be used. That matters only if it is wanted.
    pub(super) flaw: Option<String>,
}

pub(super) fn parse(bytes: &[u8]) -> Result<Vec<Item>, String> {
    let text = decode(bytes)?;
    let mut reader = Reader::from_str(&text);
    reader.config_mut().expand_empty_elements = true;
    reader.config_mut().allow_dangling_amp = true;
    let mut parser = Parser(reader);
    parser.document().map_err(|why| {
        let read = &text.as_bytes()[..text.len().min(parser.0.buffer_position() as usize)];
        format!("line {}: {why}", 1 + memchr::memchr_iter(b'\n', read).count())
    })
}

/// A byte order mark outranks the declaration, which editors leave as it was.
fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, String> {
    let encoding = match (Encoding::for_bom(bytes), bytes) {
        (Some((marked, _)), _) => marked,
        (None, [1..=255, 0, ..]) => UTF_16LE,
        (None, [0, 1..=255, ..]) => UTF_16BE,
        (None, _) => match declared_encoding(bytes) {
            // What could be read as ASCII is not UTF-16, whatever it declares.
            Some(label) => Encoding::for_label_no_replacement(label.as_bytes())
                .ok_or_else(|| format!("the encoding {label:?} is unknown; save it as UTF-8"))?
                .output_encoding(),
            None => UTF_8,
        },
    };
    Ok(encoding.decode(bytes).0)
}

fn declared_encoding(bytes: &[u8]) -> Option<String> {
    let first_tag = &bytes[..=memchr::memchr(b'>', bytes)?];
    match Reader::from_reader(first_tag.trim_ascii_start()).read_event().ok()? {
        Event::Decl(declaration) => Some(declaration.encoding()?.ok()?.into_owned()),
        _ => None,
    }
}

struct Parser<'a>(Reader<&'a [u8]>);

impl<'a> Parser<'a> {
    fn document(&mut self) -> Result<Vec<Item>, String> {
        let (mut items, mut has_root) = (Vec::new(), false);
        loop {
            match self.0.read_event().map_err(malformed)? {
                // An included file may hold bare properties.
                Event::Start(root) if is(&root, "configuration") || is(&root, "property") => {
                    has_root = true;
                    self.element(&root, &mut items, 0)?;
                }
                Event::Start(_) => return Err("expected <configuration>".to_owned()),
                Event::Eof if has_root => return Ok(items),
                Event::Eof => return Err("expected XML with a <configuration>".to_owned()),
                _ => {}
            }
        }
    }

    fn element(
        &mut self,
        start: &BytesStart<'_>,
        items: &mut Vec<Item>,
        depth: usize,
    ) -> Result<(), String> {
        if depth > MAX_NESTING {
            return Err(format!("elements nest more than {MAX_NESTING} deep"));
        }
        if is(start, "property") {
            items.push(Item::Property(self.property(start)?));
        } else if is(start, "include") {
            items.push(self.include(start, depth)?);
        } else {
            while let Some(child) = self.child()? {
                self.element(&child, items, depth + 1)?;
            }
        }
        Ok(())
    }

    fn include(&mut self, start: &BytesStart<'_>, depth: usize) -> Result<Item, String> {
        let href = attribute(start, "href")?.ok_or("an include has no href")?;
        let is_text = attribute(start, "parse")?.is_some_and(|parse| parse != "xml");
        if is_text || attribute(start, "xpointer")?.is_some() {
            return Err("only whole XML files can be included".to_owned());
        }
        let mut fallback = None;
        while let Some(child) = self.child()? {
            let mut items = Vec::new();
            self.element(&child, &mut items, depth + 1)?;
            if is(&child, "fallback") {
                fallback = Some(items);
            }
        }
        Ok(Item::Include { href, fallback })
    }

    fn property(&mut self, start: &BytesStart<'_>) -> Result<Property, String> {
        let short = |name| attribute(start, name).map(Option::unwrap_or_default);
        let (mut name, mut value, mut is_final) =
            (short("name")?, short("value")?, short("final")?);
        let mut flaw = None;
        while let Some(child) = self.child()? {
            if is(&child, "property") {
                return Err("a <property> begins inside another".to_owned());
            }
            match self.text()? {
                (_, Some(why)) if is(&child, "name") => return Err(format!("a name {why}")),
                (text, None) if is(&child, "name") => name = text,
                read if is(&child, "value") => (value, flaw) = read,
                (text, _) if is(&child, "final") => is_final = text,
                _ => {}
            }
        }
        if value.contains(char::REPLACEMENT_CHARACTER) {
            flaw = Some("holds bytes that are not in the file's declared encoding".to_owned());
        }
        let is_final = trim(&is_final).eq_ignore_ascii_case("true");
        Ok(Property { name: trim(&name).into(), value: trim(&value).into(), is_final, flaw })
    }

    /// The next element inside the open one, or `None` at its end.
    fn child(&mut self) -> Result<Option<BytesStart<'a>>, String> {
        loop {
            match self.next()? {
                Event::Start(start) => return Ok(Some(start)),
                Event::End(_) => return Ok(None),
                // It may stand for properties, such as those that turn security on.
                Event::GeneralRef(reference) if resolve(&reference).is_none() => {
                    return Err(format!("the file {}", unresolved(&reference)));
                }
                _ => {}
            }
        }
    }

    /// The text up to the end of the open element, and what is wrong with it.
    fn text(&mut self) -> Result<(String, Option<String>), String> {
        let (mut text, mut flaw, mut depth) = (String::new(), None, 0_usize);
        loop {
            match self.next()? {
                Event::Text(part) => text.push_str(&part.xml10_content()),
                Event::CData(part) => text.push_str(&part.xml10_content()),
                Event::GeneralRef(reference) => match resolve(&reference) {
                    Some(resolved) => text.push(resolved),
                    None => flaw = Some(unresolved(&reference)),
                },
                Event::Start(_) => {
                    (depth, flaw) = (depth + 1, Some("holds an element, not text".to_owned()));
                }
                Event::End(_) if depth == 0 => return Ok((text, flaw)),
                Event::End(_) => depth -= 1,
                _ => {}
            }
        }
    }

    fn next(&mut self) -> Result<Event<'a>, String> {
        match self.0.read_event().map_err(malformed)? {
            Event::Eof => Err("the file ends before its last closing tag".to_owned()),
            event => Ok(event),
        }
    }
}

/// The parser's own text is only a category, and the cause is its source.
fn malformed(error: quick_xml::Error) -> String {
    let cause = std::error::Error::source(&error).map(|cause| format!(": {cause}"));
    format!("{error}{}", cause.unwrap_or_default())
}

fn is(element: &BytesStart<'_>, name: &str) -> bool {
    element.local_name().as_ref().eq_ignore_ascii_case(name)
}

fn attribute(element: &BytesStart<'_>, name: &str) -> Result<Option<String>, String> {
    let malformed = || format!("the attribute {name} is malformed");
    let Some(found) = element.try_get_attribute(name).map_err(|_| malformed())? else {
        return Ok(None);
    };
    Ok(Some(found.normalized_value(XmlVersion::Implicit1_0).map_err(|_| malformed())?.into_owned()))
}

fn resolve(reference: &BytesRef<'_>) -> Option<char> {
    let predefined = || quick_xml::escape::resolve_xml_entity(reference)?.chars().next();
    reference.resolve_char_ref().ok()?.or_else(predefined)
}

fn unresolved(reference: &str) -> String {
    // After a bare ampersand in a secret, what looks like a name is more of the secret.
    let name = if reference.chars().all(char::is_alphabetic) { reference } else { "..." };
    format!("uses the entity &{name}; and entities are never resolved: use ${{...}} or an XInclude")
}

/// Text pasted from a web page brings invisible characters with it.
fn trim(text: &str) -> &str {
    text.trim_matches(|c: char| c.is_whitespace() || matches!(c, '\u{200b}' | '\u{feff}'))
}
