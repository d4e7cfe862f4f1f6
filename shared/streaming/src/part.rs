//! A file of the job's result.

use crate::lines::write_pair;
use crate::names::{CODEC, COMPRESS};
use crate::settings::Settings;
use anyhow::Result;
use bzip2::write::BzEncoder;
use flate2::write::{GzEncoder, ZlibEncoder};
use std::io::{self, BufWriter, Write};

/// Lines are passed on in batches of this size, so that each costs no more than a copy.
pub const BUFFER_BYTES: usize = 64 << 10;

#[derive(Clone, Copy)]
pub enum Codec {
    Plain,
    Deflate,
    Gzip,
    Bzip2,
    Zstd,
}

impl Codec {
    pub fn new(settings: &Settings) -> Result<Self> {
        let known = [
            ("DefaultCodec", Self::Deflate),
            ("DeflateCodec", Self::Deflate),
            ("GzipCodec", Self::Gzip),
            ("BZip2Codec", Self::Bzip2),
            ("ZStandardCodec", Self::Zstd),
        ];
        if settings.flag(COMPRESS) == Some(true) { settings.class(CODEC, &known) } else { Ok(Self::Plain) }
    }
}

pub struct PartFormat<'a> {
    pub separator: &'a [u8],
    pub codec: Codec,
    /// Whether a part with no lines has no bytes either, even compressed.
    pub is_lazy: bool,
}

pub struct Part<'a> {
    format: &'a PartFormat<'a>,
    writer: BufWriter<Box<dyn Encoder + 'a>>,
    pub lines: u64,
}

impl<'a> Part<'a> {
    pub fn new(format: &'a PartFormat<'a>, output: &'a mut dyn Write) -> Result<Self> {
        let output = Counted { output, bytes: 0, is_muted: false };
        let encoder: Box<dyn Encoder> = match format.codec {
            Codec::Plain => Box::new(output),
            Codec::Deflate => Box::new(ZlibEncoder::new(output, flate2::Compression::default())),
            Codec::Gzip => Box::new(GzEncoder::new(output, flate2::Compression::default())),
            Codec::Bzip2 => Box::new(BzEncoder::new(output, bzip2::Compression::best())),
            Codec::Zstd => Box::new(zstd::Encoder::new(output, zstd::DEFAULT_COMPRESSION_LEVEL)?),
        };
        Ok(Self { format, writer: BufWriter::with_capacity(BUFFER_BYTES, encoder), lines: 0 })
    }

    #[inline]
    pub fn push(&mut self, key: &[u8], value: &[u8]) -> Result<()> {
        self.lines += 1;
        Ok(write_pair(&mut self.writer, key, self.format.separator, value)?)
    }

    /// Returns the size of the file.
    pub fn finish(self) -> Result<u64> {
        let encoder = self.writer.into_inner().map_err(io::IntoInnerError::into_error)?;
        Ok(encoder.end(self.format.is_lazy && self.lines == 0)?)
    }
}

trait Encoder: Write {
    /// Writes the end of the stream unless it is muted, and returns the bytes written in all.
    fn end(self: Box<Self>, is_muted: bool) -> io::Result<u64>;
}

macro_rules! encoders {
    ($($encoder:ty),*) => {$(
        impl Encoder for $encoder {
            fn end(mut self: Box<Self>, is_muted: bool) -> io::Result<u64> {
                self.get_mut().is_muted = is_muted;
                Ok(self.finish()?.bytes)
            }
        }
    )*};
}

encoders!(ZlibEncoder<Counted<'_>>, GzEncoder<Counted<'_>>, BzEncoder<Counted<'_>>, zstd::Encoder<'_, Counted<'_>>);

struct Counted<'a> {
    output: &'a mut dyn Write,
    bytes: u64,
    is_muted: bool,
}

impl Encoder for Counted<'_> {
    fn end(self: Box<Self>, _is_muted: bool) -> io::Result<u64> {
        Ok(self.bytes)
    }
}

impl Write for Counted<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if !self.is_muted {
            self.output.write_all(bytes)?;
            self.bytes += bytes.len() as u64;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.output.flush()
    }
}
