//! Counters and the status, which a program reports on standard error.

use anyhow::{Result, ensure};
use gleaner_core::Counters;
use std::io::{self, Write};

/// Hadoop allows 120 unless it is told otherwise.
const COUNTERS_MAX: usize = 1000;
const NAME_CHARACTERS_MAX: usize = 128;
/// The rest of a line is dropped, since standard error is also a log that may hold anything.
const LINE_BYTES_MAX: usize = 1024;

pub struct Reporter<'a> {
    prefix: &'a str,
    counters: &'a mut Counters,
    line: Vec<u8>,
    status: Option<String>,
    has_too_many: bool,
}

impl<'a> Reporter<'a> {
    pub fn new(prefix: &'a str, counters: &'a mut Counters) -> Self {
        Self { prefix, counters, line: Vec::new(), status: None, has_too_many: false }
    }

    /// Returns the last status.
    pub fn finish(mut self) -> Result<Option<String>> {
        self.end_line();
        ensure!(
            !self.has_too_many,
            "it reported more than {COUNTERS_MAX} counters; give them names that do not depend on the data"
        );
        Ok(self.status)
    }

    fn end_line(&mut self) {
        let mut line = std::mem::take(&mut self.line);
        if let Some(report) = line.strip_prefix(self.prefix.as_bytes()).map(String::from_utf8_lossy) {
            if let Some(status) = report.strip_prefix("status:") {
                self.status = Some(status.trim().to_owned());
            } else if let Some((group, name, amount)) = report.strip_prefix("counter:").and_then(parse_counter) {
                self.count(shorten(group), shorten(name), amount);
            }
        }
        line.clear();
        self.line = line;
    }

    fn count(&mut self, group: &str, name: &str, amount: i64) {
        if let Some(total) = self.counters.get_mut(group).and_then(|group| group.get_mut(name)) {
            *total = total.wrapping_add(amount);
        } else if self.counters.values().map(|group| group.len()).sum::<usize>() < COUNTERS_MAX {
            self.counters.entry(group.to_owned()).or_default().insert(name.to_owned(), amount);
        } else {
            self.has_too_many = true;
        }
    }
}

/// A malformed line is only part of the log.
fn parse_counter(text: &str) -> Option<(&str, &str, i64)> {
    let (group, rest) = text.trim().trim_end_matches(',').split_once(',')?;
    let (name, amount) = rest.split_once(',')?;
    Some((group, name, amount.parse().ok()?))
}

fn shorten(name: &str) -> &str {
    name.char_indices().nth(NAME_CHARACTERS_MAX).map_or(name, |(end, _)| &name[..end])
}

impl Write for Reporter<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        for (number, piece) in bytes.split(|byte| matches!(byte, b'\n' | b'\r')).enumerate() {
            if number > 0 {
                self.end_line();
            }
            self.line.extend_from_slice(&piece[..piece.len().min(LINE_BYTES_MAX - self.line.len())]);
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
