//! A backup's file: a line that names the format, entries, and the BLAKE3 hash of all that.

use anyhow::{Context, Result, ensure};
use gleaner_core::{bad_input, encode_behind_length, read_behind_length};
use serde::{Deserialize, Serialize};
use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Seek, Write};
use std::path::Path;

const TITLE: &[u8] = b"Gleaner backup, format 1\n";
const ENTRY_BYTES_MAX: u32 = 64 << 10;
const BUFFER_BYTES: usize = 1 << 20;

/// Each comes with the length of its content, and then the content.
#[derive(Serialize, Deserialize)]
pub enum Entry {
    /// The first. Its content is the version of the state.
    Begin {
        unix_ms: u64,
    },
    Record {
        key: Vec<u8>,
    },
    /// The names that lead to it from the data folder.
    File {
        path: Vec<String>,
    },
    End,
}

pub struct Writer(BufWriter<Hashing>);

pub struct Reader(BufReader<File>);

struct Hashing(File, blake3::Hasher);

impl Writer {
    pub fn new(file: File) -> Result<Self> {
        let mut writer = BufWriter::with_capacity(BUFFER_BYTES, Hashing(file, blake3::Hasher::new()));
        writer.write_all(TITLE)?;
        Ok(Self(writer))
    }

    pub fn add(&mut self, entry: &Entry, content: &[u8]) -> Result<()> {
        self.add_from(entry, content.len() as u64, content)
    }

    pub fn add_from(&mut self, entry: &Entry, bytes: u64, content: impl Read) -> Result<()> {
        self.0.write_all(&encode_behind_length(&(entry, bytes)))?;
        ensure!(io::copy(&mut content.take(bytes), &mut self.0)? == bytes, "a file shrank while it was being read");
        Ok(())
    }

    pub fn finish(mut self) -> Result<File> {
        self.add(&Entry::End, &[])?;
        let Hashing(mut file, hasher) = self.0.into_inner().map_err(io::IntoInnerError::into_error)?;
        file.write_all(hasher.finalize().as_bytes())?;
        Ok(file)
    }
}

impl Reader {
    /// Reads the whole file first, to verify it.
    pub fn open(path: &Path) -> Result<Self> {
        let name = path.display();
        let file = File::open(path).map_err(|error| bad_input!("cannot read {name}: {error}"))?;
        let (bytes, mut file) = (file.metadata()?.len(), BufReader::with_capacity(BUFFER_BYTES, file));
        let mut title = [0; TITLE.len()];
        if file.read_exact(&mut title).is_err() || title != TITLE {
            return Err(bad_input!("{name} is not a backup that this Gleaner can read"));
        }
        let (mut hasher, mut recorded) = (blake3::Hasher::new(), Vec::new());
        let body = (&mut file).take(bytes.saturating_sub((TITLE.len() + blake3::OUT_LEN) as u64));
        hasher.update(TITLE).update_reader(body).with_context(|| format!("cannot read {name}"))?;
        file.read_to_end(&mut recorded)?;
        ensure!(hasher.finalize() == recorded[..], "{name} is damaged or cut short: its checksum does not match");
        file.seek(io::SeekFrom::Start(TITLE.len() as u64))?;
        Ok(Self(file))
    }

    /// The content must be read to its end.
    pub fn next_entry(&mut self) -> Result<(Entry, impl Read)> {
        let (entry, bytes) = read_behind_length(&mut self.0, ENTRY_BYTES_MAX)?;
        Ok((entry, (&mut self.0).take(bytes)))
    }
}

pub fn read_all(mut content: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    content.read_to_end(&mut bytes).map(|_| bytes)
}

impl Write for Hashing {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes).inspect(|written| _ = self.1.update(&bytes[..*written]))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}
