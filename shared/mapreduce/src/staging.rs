//! Gathering many short strings into large writes.

use std::io::{self, Write};

/// Large enough for a write to a file, and small enough to stay in a core's own cache.
const WRITE_BYTES: usize = 128 << 10;

/// A `BufWriter` that copies with [`copy`], and counts.
pub struct Staging<'a> {
    output: &'a mut dyn Write,
    buffer: Box<[u8]>,
    filled: usize,
    passed_on: u64,
}

impl<'a> Staging<'a> {
    pub fn new(output: &'a mut dyn Write) -> Self {
        Self { output, buffer: vec![0; WRITE_BYTES].into(), filled: 0, passed_on: 0 }
    }

    #[inline(always)]
    pub fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        let Some(room) = self.buffer.get_mut(self.filled..self.filled + bytes.len()) else {
            return self.write_after_flush(bytes);
        };
        copy(bytes, room);
        self.filled += bytes.len();
        Ok(())
    }

    /// How many bytes have been written, whether or not they have been passed on.
    pub fn position(&self) -> u64 {
        self.passed_on + self.filled as u64
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.passed_on = self.position();
        self.output.write_all(&self.buffer[..std::mem::take(&mut self.filled)])
    }

    #[cold]
    fn write_after_flush(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.flush()?;
        if bytes.len() <= WRITE_BYTES {
            return self.write(bytes);
        }
        self.passed_on += bytes.len() as u64;
        self.output.write_all(bytes)
    }
}

/// Copies to the start of `to`. For short strings this beats `memcpy`, since each caller has its own branches to predict.
#[inline(always)]
pub fn copy(from: &[u8], to: &mut [u8]) {
    let to = &mut to[..from.len()];
    match from.len() {
        length @ 1..4 => [0, length / 2, length - 1].into_iter().for_each(|place| to[place] = from[place]),
        4..8 => copy_both_ends::<4>(from, to),
        8..=16 => copy_both_ends::<8>(from, to),
        _ => to.copy_from_slice(from),
    }
}

#[inline(always)]
fn copy_both_ends<const WIDTH: usize>(from: &[u8], to: &mut [u8]) {
    for start in [0, from.len() - WIDTH] {
        to[start..start + WIDTH].copy_from_slice(&from[start..start + WIDTH]);
    }
}
