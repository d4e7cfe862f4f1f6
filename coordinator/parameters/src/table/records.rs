//! The rows of a table that hold something, each with its line number.

use std::io::{Chain, Read};

use anyhow::Result;
use csv::{Reader, ReaderBuilder, StringRecord};

use crate::text::Text;

/// The parser lets an unclosed quote swallow the rest of the file. It then swallows this extra row too.
const LAST_ROW: &[u8] = b"\n\0";

pub struct Records<'a> {
    text: &'a Text,
    body: &'a [u8],
    lines_before: u64,
    reader: Reader<Chain<&'a [u8], &'static [u8]>>,
}

pub struct Record {
    pub line: u64,
    fields: StringRecord,
}

impl<'a> Records<'a> {
    pub fn new(text: &'a Text, start: usize, separator: u8) -> Self {
        let body = &text.content.as_bytes()[start..];
        let lines_before = text.content[..start].matches('\n').count() as u64;
        let reader = ReaderBuilder::new()
            .has_headers(false)
            .flexible(true)
            .delimiter(separator)
            .from_reader(body.chain(LAST_ROW));
        Self { text, body, lines_before, reader }
    }

    fn read(&mut self) -> Result<Option<Record>> {
        let mut record = Record { line: 0, fields: StringRecord::new() };
        while record.filled() == 0 {
            let position = self.reader.position().clone();
            if !self.reader.read_record(&mut record.fields)? || record.fields.as_slice() == "\0" {
                return Ok(None);
            }
            let rest = self.body.get(position.byte() as usize..).unwrap_or_default();
            let empty_lines = rest.iter().take_while(|&&byte| byte == b'\n').count() as u64;
            record.line = self.lines_before + position.line() + empty_lines;
        }
        if record.fields.as_slice().ends_with('\0') {
            return Err(self.text.error(record.line, "a quote is opened and never closed: close or remove it"));
        }
        Ok(Some(record))
    }
}

impl Iterator for Records<'_> {
    type Item = Result<Record>;

    fn next(&mut self) -> Option<Self::Item> {
        self.read().transpose()
    }
}

impl Record {
    pub fn len(&self) -> usize {
        self.fields.len()
    }

    pub fn filled(&self) -> usize {
        self.cells().filter(|cell| !cell.is_empty()).count()
    }

    pub fn cell(&self, position: usize) -> &str {
        tidy(self.fields.get(position).unwrap_or_default())
    }

    pub fn cells(&self) -> impl Iterator<Item = &str> {
        self.fields.iter().map(tidy)
    }
}

/// The parser keeps the quotes of `a, "b"`, because a space comes before them.
fn tidy(field: &str) -> &str {
    let cell = field.trim();
    let unquoted = cell.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    unquoted.filter(|inner| field.starts_with(' ') && !inner.contains('"')).unwrap_or(cell)
}
