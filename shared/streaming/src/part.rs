//! A file of the job's result.

use crate::lines::write_pair;
use crate::names::{CODEC, COMPRESS};
use crate::settings::Settings;
use anyhow::Result;
use gleaner_core::{Codec, Encoder};
use std::cell::Cell;
use std::io::{self, BufWriter, Write};
use std::rc::Rc;

/// Lines are passed on in batches of this size, so that each costs no more than a copy.
pub const BUFFER_BYTES: usize = 64 << 10;

pub fn codec(settings: &Settings) -> Result<Codec> {
    let known = [
        ("DefaultCodec", Codec::Zlib),
        ("DeflateCodec", Codec::Zlib),
        ("GzipCodec", Codec::Gzip),
        ("BZip2Codec", Codec::Bzip2),
        ("ZStandardCodec", Codec::Zstd),
    ];
    if settings.flag(COMPRESS) == Some(true) { settings.class(CODEC, &known) } else { Ok(Codec::Plain) }
}

pub struct PartFormat<'a> {
    pub separator: &'a [u8],
    pub codec: Codec,
    /// Whether a part with no lines has no bytes either, even compressed.
    pub is_lazy: bool,
}

pub struct Part<'a> {
    format: &'a PartFormat<'a>,
    writer: BufWriter<Encoder<Counted<'a>>>,
    /// `None` once the part is to stay empty.
    bytes: Rc<Cell<Option<u64>>>,
    pub lines: u64,
}

impl<'a> Part<'a> {
    pub fn new(format: &'a PartFormat<'a>, output: &'a mut dyn Write) -> Result<Self> {
        let bytes = Rc::new(Cell::new(Some(0)));
        let encoder = format.codec.encoder(Counted { output, bytes: bytes.clone() })?;
        Ok(Self { format, writer: BufWriter::with_capacity(BUFFER_BYTES, encoder), bytes, lines: 0 })
    }

    #[inline]
    pub fn push(&mut self, key: &[u8], value: &[u8]) -> Result<()> {
        self.lines += 1;
        Ok(write_pair(&mut self.writer, key, self.format.separator, value)?)
    }

    /// Returns the size of the file.
    pub fn finish(self) -> Result<u64> {
        if self.format.is_lazy && self.lines == 0 {
            self.bytes.set(None);
        }
        self.writer.into_inner().map_err(io::IntoInnerError::into_error)?.finish()?;
        Ok(self.bytes.get().unwrap_or(0))
    }
}

struct Counted<'a> {
    output: &'a mut dyn Write,
    bytes: Rc<Cell<Option<u64>>>,
}

impl Write for Counted<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if let Some(count) = self.bytes.get() {
            self.output.write_all(bytes)?;
            self.bytes.set(Some(count + bytes.len() as u64));
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.output.flush()
    }
}
