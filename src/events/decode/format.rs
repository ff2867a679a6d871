//! Undoes the encoding of an event's body.

use std::io::Read;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use flate2::bufread::GzDecoder;

use super::malformed;
use crate::error::{Error, ErrorKind, Result};
use crate::model::Notification;

/// The body as JSON text. A compressed one is expanded into `buffer`, up to `max_bytes`.
pub(super) fn text<'a>(
    row: &'a Notification,
    buffer: &'a mut Vec<u8>,
    max_bytes: usize,
) -> Result<&'a str> {
    buffer.clear();
    let mut bytes = row.message();
    if row.format.as_ref().is_some_and(|format| format.starts_with("gzip")) {
        let packed = STANDARD.decode(bytes).map_err(|_| malformed("it is not base64"))?;
        let mut gzip = GzDecoder::new(&packed[..]).take((max_bytes as u64).saturating_add(1));
        gzip.read_to_end(buffer).map_err(|error| malformed("it is not gzip").with_source(error))?;
        if buffer.len() > max_bytes {
            let message = format!("the event expands to more than max_event_bytes ({max_bytes})");
            return Err(Error::new(ErrorKind::TooLarge, message));
        }
        bytes = buffer;
    }
    str::from_utf8(bytes).map_err(|_| malformed("it is not UTF-8"))
}
