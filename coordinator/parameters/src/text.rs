//! Reads a list or a table as text, whichever editor saved it.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use anyhow::{Error, Result};
use encoding_rs_io::DecodeReaderBytesBuilder;
use gleaner_core::bad_input;
use serde::{Deserialize, Serialize};

const BYTES_MAX: u64 = 64 << 20;
const ZIP_MAGIC: &[u8] = b"PK\x03\x04";
const XLS_MAGIC: &[u8] = b"\xd0\xcf\x11\xe0";
/// DOS tools such as `copy` end a file with Ctrl-Z.
const END_OF_FILE_MARK: char = '\x1a';

pub struct Text {
    /// What messages call the file.
    pub name: String,
    /// Holds no NUL, and ends its lines with `\n` alone.
    pub content: String,
    pub(crate) encoding: Encoding,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Encoding {
    Utf8,
    /// With a byte-order mark, without which Excel takes it for a legacy code page.
    MarkedUtf8,
    Utf16,
}

impl Text {
    /// `-` is standard input.
    pub fn read(path: &Path) -> Result<Self> {
        let (name, bytes) = if path == Path::new("-") {
            ("standard input".to_owned(), read_bounded(io::stdin().lock()))
        } else {
            (path.display().to_string(), File::open(path).and_then(read_bounded))
        };
        let bytes = bytes.map_err(|error| bad_input!("cannot read {name}: {error}"))?;
        if bytes.starts_with(ZIP_MAGIC) || bytes.starts_with(XLS_MAGIC) {
            return Err(bad_input!("{name} is a workbook (.xlsx, .xls, .ods) or an archive: save it as \"CSV UTF-8\""));
        }
        if bytes.len() as u64 > BYTES_MAX {
            return Err(bad_input!("{name} is larger than 64 MiB: split it into several jobs, or use --array"));
        }
        Self::decode(name, &bytes)
    }

    pub fn decode(name: String, bytes: &[u8]) -> Result<Self> {
        let mut decoded = Vec::new();
        DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes).read_to_end(&mut decoded)?;
        let (valid, invalid) = decoded.utf8_chunks().next().map_or(("", &[][..]), |it| (it.valid(), it.invalid()));
        // Files that were joined together have byte-order marks in the middle.
        let content = unix_line_ends(valid.trim_end_matches(END_OF_FILE_MARK)).replace("\n\u{feff}", "\n");
        let encoding = match bytes {
            [0xef, 0xbb, 0xbf, ..] => Encoding::MarkedUtf8,
            [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => Encoding::Utf16,
            _ => Encoding::Utf8,
        };
        let text = Self { name, content, encoding };
        let line_at = |offset: usize| text.content[..offset].matches('\n').count() as u64 + 1;
        if let Some(offset) = text.content.find('\0') {
            let problem = "there is a NUL character, so this is binary data or UTF-16 with no byte-order mark";
            return Err(text.error(line_at(offset), format!("{problem}: save it as UTF-8 text")));
        }
        if !invalid.is_empty() {
            let problem = "the text is not UTF-8, and may be in a legacy code page such as Windows-1252";
            let remedy = "save it with the encoding UTF-8 (in Excel, as \"CSV UTF-8\")";
            return Err(text.error(line_at(text.content.len()), format!("{problem}: {remedy}")));
        }
        Ok(text)
    }

    pub fn error(&self, line: u64, problem: impl Display) -> Error {
        bad_input!("{}", self.note(line, problem))
    }

    pub fn note(&self, line: u64, remark: impl Display) -> String {
        format!("{}, line {line}: {remark}", self.name)
    }
}

fn read_bounded(source: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    source.take(BYTES_MAX + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Python's `csv` module on Windows is often made to write `\r\r\n`.
fn unix_line_ends(text: &str) -> String {
    text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace('\r', "\n")
}
