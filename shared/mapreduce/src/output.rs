//! Where a job's result goes.

use crate::Made;
use crate::staging::Staging;
use anyhow::Result;
use gleaner_core::Counters;
use std::io::{self, Write};

/// A part of the job's result. It is buffered, and works with `write!` and `writeln!`.
pub struct Output<'a> {
    staging: Staging<'a>,
    pub(crate) counters: Counters,
}

impl<'a> Output<'a> {
    pub(crate) fn new(output: &'a mut dyn Write) -> Self {
        Self { staging: Staging::new(output), counters: Counters::new() }
    }

    /// Writes the fields with tabs between them, and a newline.
    #[inline]
    pub fn line(&mut self, fields: &[&[u8]]) -> Result<()> {
        for (number, field) in fields.iter().enumerate() {
            if number > 0 {
                self.write_all(b"\t")?;
            }
            self.write_all(field)?;
        }
        Ok(self.write_all(b"\n")?)
    }

    /// Lets `write!` and `writeln!` work without importing [`Write`].
    pub fn write_fmt(&mut self, text: std::fmt::Arguments) -> Result<()> {
        Ok(Write::write_fmt(self, text)?)
    }

    /// Adds to one of the job's counters.
    pub fn count(&mut self, group: &str, name: &str, amount: i64) {
        add_to_counter(&mut self.counters, group, name, amount);
    }

    pub(crate) fn finish(mut self) -> Result<Made> {
        self.flush()?;
        Ok(Made { section_bytes: vec![self.staging.position()], counters: self.counters })
    }
}

impl Write for Output<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.write_all(bytes).map(|()| bytes.len())
    }

    #[inline(always)]
    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.staging.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.staging.flush()
    }
}

/// Allocates only for a counter that is new.
pub(crate) fn add_to_counter(counters: &mut Counters, group: &str, name: &str, amount: i64) {
    match counters.get_mut(group).and_then(|names| names.get_mut(name)) {
        Some(total) => *total = total.saturating_add(amount),
        None => _ = counters.entry(group.into()).or_default().insert(name.into(), amount),
    }
}
