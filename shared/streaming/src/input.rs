//! From a stretch of a file to the lines that a mapper reads.

use crate::lines::{Fields, Lines, write_pair};
use crate::names::{IGNORE_KEY, INPUT_FORMAT, INPUT_KEY_SEPARATOR, MAP_INPUT_SEPARATOR};
use crate::settings::Settings;
use anyhow::{Context, Result};
use gleaner_core::Data;
use gleaner_mapreduce::Source;
use std::io::Write;

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum InputFormat {
    /// The key is the line's offset in its file.
    Text,
    /// Likewise, with a given number of lines for each task.
    NLine,
    KeyValue,
}

pub struct Input<'a> {
    pub format: InputFormat,
    /// Divides a line of `KeyValueTextInputFormat`.
    key_end: u8,
    /// What follows the key, if the mapper is given that.
    separator: Option<&'a [u8]>,
}

impl<'a> Input<'a> {
    pub fn new(settings: &'a Settings) -> Result<Self> {
        let known = [
            ("TextInputFormat", InputFormat::Text),
            ("KeyValueTextInputFormat", InputFormat::KeyValue),
            ("NLineInputFormat", InputFormat::NLine),
        ];
        let format = settings.class(INPUT_FORMAT, &known)?;
        let ignores_key = settings.flag(IGNORE_KEY).unwrap_or(format == InputFormat::Text);
        // Hadoop takes only the first character, and only its low byte.
        let key_end = settings.get(INPUT_KEY_SEPARATOR).and_then(|separator| separator.encode_utf16().next());
        Ok(Self {
            format,
            key_end: key_end.map_or(b'\t', |unit| unit as u8),
            separator: (!ignores_key).then(|| settings.separator(MAP_INPUT_SEPARATOR)),
        })
    }

    /// Returns the number of lines.
    pub fn write(&self, chunk: &Data, source: &Source, line_bytes_max: usize, mapper: &mut impl Write) -> Result<u64> {
        let mark_bytes = BYTE_ORDER_MARK.len() as u64;
        let is_marked = source.offset == 0 && chunk.read(0..chunk.len().min(mark_bytes))? == BYTE_ORDER_MARK;
        let skipped = if is_marked { mark_bytes } else { 0 };
        let mut count = 0;
        let mut lines = Lines::new(line_bytes_max, |line, offset| {
            count += 1;
            // The mark counts as part of the first line.
            self.write_line(line, source.offset.saturating_add(if offset == 0 { 0 } else { skipped + offset }), mapper)
        });
        let written = chunk.slice(skipped..chunk.len()).write_to(&mut lines);
        lines.finish(written.map_err(Into::into)).with_context(|| format!("cannot map {}", source.name))?;
        Ok(count)
    }

    #[inline]
    fn write_line(&self, line: &[u8], offset: u64, mapper: &mut impl Write) -> Result<()> {
        let pair = (self.format == InputFormat::KeyValue)
            .then(|| Fields { separator: &[self.key_end], in_key: 1 }.split(line));
        Ok(match (pair, self.separator) {
            (Some((key, value)), Some(separator)) => write_pair(mapper, key, separator, value),
            (None, Some(separator)) => write_pair(mapper, offset.to_string().as_bytes(), separator, line),
            (_, None) => write_pair(mapper, b"", b"", pair.map_or(line, |(_, value)| value)),
        }?)
    }
}
