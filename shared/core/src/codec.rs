//! Compression by a file's name. Content cannot decide, because any bytes are a valid number or record.

use crate::machine;
use serde::{Deserialize, Serialize};
use std::io::{self, Read, Write};
use std::path::Path;

/// The largest window that the `zstd` program writes, with `--long=31`.
const ZSTD_WINDOW_LOG_MAX: u32 = 31;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Codec {
    Plain,
    Gzip,
    Zstd,
    Bzip2,
    /// What Hadoop calls deflate.
    Zlib,
}

pub enum Encoder<W: Write> {
    Plain(W),
    Gzip(flate2::write::GzEncoder<W>),
    Zstd(zstd::Encoder<'static, W>),
    Bzip2(bzip2::write::BzEncoder<W>),
    Zlib(flate2::write::ZlibEncoder<W>),
}

impl Codec {
    pub fn of(path: &Path) -> Self {
        let is_named =
            |codec: &Self| path.extension().is_some_and(|own| own.eq_ignore_ascii_case(&codec.extension()[1..]));
        [Self::Gzip, Self::Zstd, Self::Bzip2, Self::Zlib].into_iter().find(is_named).unwrap_or(Self::Plain)
    }

    /// Empty, or with its dot.
    pub fn extension(self) -> &'static str {
        match self {
            Self::Plain => "",
            Self::Gzip => ".gz",
            Self::Zstd => ".zst",
            Self::Bzip2 => ".bz2",
            Self::Zlib => ".deflate",
        }
    }

    pub fn decoder(self, source: impl Read + 'static) -> io::Result<Box<dyn Read>> {
        Ok(match self {
            Self::Plain => Box::new(source),
            Self::Gzip => Box::new(flate2::read::MultiGzDecoder::new(source)),
            Self::Bzip2 => Box::new(bzip2::read::MultiBzDecoder::new(source)),
            Self::Zlib => Box::new(flate2::read::ZlibDecoder::new(source)),
            Self::Zstd => {
                let mut decoder = zstd::Decoder::new(source)?;
                decoder.window_log_max(ZSTD_WINDOW_LOG_MAX)?;
                Box::new(decoder)
            }
        })
    }

    pub fn encoder<W: Write>(self, target: W) -> io::Result<Encoder<W>> {
        Ok(match self {
            Self::Plain => Encoder::Plain(target),
            Self::Bzip2 => Encoder::Bzip2(bzip2::write::BzEncoder::new(target, bzip2::Compression::best())),
            Self::Zlib => Encoder::Zlib(flate2::write::ZlibEncoder::new(target, flate2::Compression::default())),
            Self::Gzip => Encoder::Gzip(flate2::write::GzEncoder::new(target, flate2::Compression::default())),
            Self::Zstd => {
                let mut encoder = zstd::Encoder::new(target, zstd::DEFAULT_COMPRESSION_LEVEL)?;
                encoder.include_checksum(true)?;
                encoder.multithread(machine::cores().min(4).into())?;
                Encoder::Zstd(encoder)
            }
        })
    }
}

impl<W: Write> Write for Encoder<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer().flush()
    }
}

impl<W: Write> Encoder<W> {
    fn writer(&mut self) -> &mut dyn Write {
        match self {
            Self::Plain(writer) => writer,
            Self::Gzip(writer) => writer,
            Self::Zstd(writer) => writer,
            Self::Bzip2(writer) => writer,
            Self::Zlib(writer) => writer,
        }
    }

    pub fn finish(self) -> io::Result<()> {
        match self {
            Self::Plain(writer) => writer,
            Self::Gzip(encoder) => encoder.finish()?,
            Self::Zstd(encoder) => encoder.finish()?,
            Self::Bzip2(encoder) => encoder.finish()?,
            Self::Zlib(encoder) => encoder.finish()?,
        }
        .flush()
    }
}
