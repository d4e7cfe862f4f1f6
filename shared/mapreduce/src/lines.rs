//! The input as a job sees it.

use anyhow::{Context, Result};

/// One line of the input, and where it is from.
#[derive(Clone, Copy, Debug)]
pub struct Line<'a> {
    /// Without the newline. A carriage return before it is kept.
    pub bytes: &'a [u8],
    /// Empty if the name is unknown.
    pub file: &'a str,
    /// Where the line starts in its file, or in its chunk if the file is unknown.
    pub offset: u64,
}

impl<'a> Line<'a> {
    /// The line as text. It fails if the line is not UTF-8.
    pub fn text(&self) -> Result<&'a str> {
        str::from_utf8(self.bytes).context("the line is not UTF-8")
    }
}

/// Consecutive whole lines of one file.
#[derive(Clone, Copy, Debug)]
pub struct Lines<'a> {
    /// With their newlines, which the last line of a file may lack.
    pub bytes: &'a [u8],
    /// As for the first [`Line`].
    pub file: &'a str,
    /// As for the first [`Line`].
    pub offset: u64,
}

impl<'a> Lines<'a> {
    /// Each of the lines, in order.
    pub fn iter(self) -> impl Iterator<Item = Line<'a>> {
        let unended = self.bytes.last().is_some_and(|&byte| byte != b'\n').then_some(self.bytes.len());
        let mut next = 0;
        memchr::memchr_iter(b'\n', self.bytes).chain(unended).map(move |end| {
            let start = std::mem::replace(&mut next, end + 1);
            Line { bytes: &self.bytes[start..end], file: self.file, offset: self.offset + start as u64 }
        })
    }
}

/// The context of an error.
pub(crate) fn cannot_map(file: &str, offset: u64) -> String {
    format!("cannot map the line at byte {offset} of {}", if file.is_empty() { "a chunk" } else { file })
}
