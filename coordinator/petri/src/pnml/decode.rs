//! An XML file's bytes as text.

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use std::borrow::Cow;

/// An XML declaration lies within this many bytes.
const HEAD_BYTES: usize = 1024;

/// No TOML file starts with `<`.
pub fn is_xml(bytes: &[u8]) -> bool {
    encoding(bytes).decode(head(bytes)).0.trim_start().starts_with('<')
}

/// The error is the line of the first byte that the encoding does not allow.
pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, usize> {
    match encoding(bytes).decode(bytes) {
        (text, _, false) => Ok(text),
        (text, _, true) => Err(line_after(text.split(char::REPLACEMENT_CHARACTER).next().unwrap_or_default())),
    }
}

pub fn line_after(text: &str) -> usize {
    text.matches('\n').count() + 1
}

/// As in appendix F of the XML standard. A byte-order mark overrides it.
fn encoding(bytes: &[u8]) -> &'static Encoding {
    match bytes {
        [b'<', 0, ..] => UTF_16LE,
        [0, b'<', ..] => UTF_16BE,
        // A file that declares UTF-16 in single bytes has been saved again as UTF-8.
        _ => declared_encoding(&String::from_utf8_lossy(head(bytes))).map_or(UTF_8, Encoding::output_encoding),
    }
}

fn declared_encoding(head: &str) -> Option<&'static Encoding> {
    let (declaration, _) = head.trim_start().strip_prefix("<?xml")?.split_once("?>")?;
    let (_, value) = declaration.split_once("encoding")?;
    Encoding::for_label(value.split(['"', '\'']).nth(1)?.as_bytes())
}

fn head(bytes: &[u8]) -> &[u8] {
    &bytes[..bytes.len().min(HEAD_BYTES)]
}
