//! Hadoop's lines, which end at LF, CR or CRLF, and the key and value within one.

use anyhow::{Result, ensure};
use gleaner_core::units::show_size;
use std::io::{self, Write};

/// Calls a function with each line that is written to it, and the line's offset.
pub struct Lines<F> {
    on_line: F,
    /// The start of a line whose end has not been written yet.
    pending: Vec<u8>,
    line_bytes_max: usize,
    line_offset: u64,
    after_carriage_return: bool,
    /// Kept whole here, since `Write` would flatten it.
    error: Option<anyhow::Error>,
}

impl<F: FnMut(&[u8], u64) -> Result<()>> Lines<F> {
    pub fn new(line_bytes_max: usize, on_line: F) -> Self {
        Self { on_line, pending: Vec::new(), line_bytes_max, line_offset: 0, after_carriage_return: false, error: None }
    }

    /// Ends the last line, if all was `written`. An error of the lines' own goes before the writer's account of it.
    pub fn finish(mut self, written: Result<()>) -> Result<()> {
        self.error.take().map_or(written, Err)?;
        if self.pending.is_empty() { Ok(()) } else { (self.on_line)(&self.pending, self.line_offset) }
    }

    fn feed(&mut self, bytes: &[u8]) -> Result<()> {
        let mut start = 0;
        for end in memchr::memchr2_iter(b'\n', b'\r', bytes) {
            let mut line = &bytes[start..end];
            let completes_crlf = self.after_carriage_return && line.is_empty() && bytes[end] == b'\n';
            (start, self.after_carriage_return) = (end + 1, bytes[end] == b'\r');
            if !completes_crlf {
                self.check_length(line)?;
                if !self.pending.is_empty() {
                    self.pending.extend_from_slice(line);
                    line = &self.pending;
                }
                (self.on_line)(line, self.line_offset)?;
            }
            self.line_offset += line.len() as u64 + 1;
            self.pending.clear();
        }
        let rest = &bytes[start..];
        self.check_length(rest)?;
        self.after_carriage_return &= rest.is_empty();
        self.pending.extend_from_slice(rest);
        Ok(())
    }

    fn check_length(&self, more: &[u8]) -> Result<()> {
        ensure!(
            self.pending.len() + more.len() <= self.line_bytes_max,
            "a line is longer than {}, which is all that one core's memory allows; raise --memory (on a grid, the client's)",
            show_size(self.line_bytes_max as u64)
        );
        Ok(())
    }
}

impl<F: FnMut(&[u8], u64) -> Result<()>> Write for Lines<F> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.error.is_none() {
            self.error = self.feed(bytes).err();
        }
        self.error.as_ref().map_or(Ok(bytes.len()), |error| Err(io::Error::other(error.to_string())))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// How a line divides into key and value.
#[derive(Clone, Copy)]
pub struct Fields<'a> {
    pub separator: &'a [u8],
    pub in_key: usize,
}

/// Joins two pieces of lines so that they come apart again, whatever they hold.
pub const NEWLINE_BETWEEN: Fields = Fields { separator: b"\n", in_key: 1 };

impl Fields<'_> {
    /// A line with too few separators is all key.
    #[inline]
    pub fn split<'line>(&self, line: &'line [u8]) -> (&'line [u8], &'line [u8]) {
        let skipped = self.in_key.saturating_sub(1);
        let end = match self.separator {
            [byte] => memchr::memchr_iter(*byte, line).nth(skipped),
            bytes => memchr::memmem::find_iter(line, bytes).nth(skipped),
        };
        end.map_or((line, &[]), |end| (&line[..end], &line[end + self.separator.len()..]))
    }
}

#[inline]
pub fn write_pair(writer: &mut impl Write, key: &[u8], separator: &[u8], value: &[u8]) -> io::Result<()> {
    writer.write_all(key)?;
    writer.write_all(separator)?;
    writer.write_all(value)?;
    writer.write_all(b"\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_and_offsets_do_not_depend_on_how_the_bytes_arrive() {
        let text = b"a\r\nbc\r\rd\n\n\r\ne\rf\ng";
        let expected = [("a", 0), ("bc", 3), ("", 6), ("d", 7), ("", 9), ("", 10), ("e", 12), ("f", 14), ("g", 16)];
        for size in 1..=text.len() {
            let mut seen = Vec::new();
            let mut lines = Lines::new(2, |line, offset| {
                seen.push((String::from_utf8(line.to_vec())?, offset));
                Ok(())
            });
            text.chunks(size).for_each(|bytes| lines.write_all(bytes).unwrap());
            lines.finish(Ok(())).unwrap();
            assert_eq!(seen, expected.map(|(line, offset)| (line.to_owned(), offset)), "{size} at a time");
        }
    }
}
