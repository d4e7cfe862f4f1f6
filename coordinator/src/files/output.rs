//! Where a result goes: a file that appears whole, or a stream.

use super::staged::StagedFile;
use anyhow::Result;
use gleaner_core::{Codec, Encoder, bad_input, reserve_room};
use std::fs::{self, File};
use std::io::{self, ErrorKind, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

pub struct Output {
    name: String,
    encoder: Box<Encoder<File>>,
    staged: Option<StagedFile>,
}

pub fn is_standard_stream(path: &Path) -> bool {
    path == Path::new("-")
}

impl Output {
    /// Changes nothing that exists, so it is called before the work to find a bad path early.
    pub fn create(path: &Path) -> Result<Self> {
        let name = if is_standard_stream(path) { "standard output".into() } else { path.display().to_string() };
        let open = || {
            let (file, staged) = if is_standard_stream(path) || path == Path::new("/dev/stdout") {
                // `Stdout` would search everything written to it for line ends.
                (as_file(io::stdout())?, None)
            } else if fs::metadata(path).is_ok_and(|existing| !existing.is_file()) {
                (File::options().write(true).open(path)?, None)
            } else {
                let staged = StagedFile::create(path)?;
                (staged.file().try_clone()?, Some(staged))
            };
            io::Result::Ok(Self { name: name.clone(), encoder: Codec::of(path).encoder(file)?.into(), staged })
        };
        open().map_err(|error| bad_input!("cannot write {name}: {error}"))
    }

    pub fn is_plain_file(&self) -> bool {
        matches!(*self.encoder, Encoder::Plain(_)) && self.staged.is_some()
    }

    /// Claims the disk space for a result of at most this size.
    pub fn expect_bytes(&mut self, bytes: u64) -> io::Result<()> {
        match (&*self.encoder, &self.staged) {
            (Encoder::Plain(file), Some(_)) => reserve_room(file, bytes).map_err(|error| explain(&self.name, error)),
            _ => Ok(()),
        }
    }

    /// Leaves the next bytes for another machine to write, and says where. `None` if they must come through here.
    pub fn leave_room(&mut self, bytes: u64) -> io::Result<Option<(PathBuf, u64)>> {
        let (Encoder::Plain(file), Some(staged)) = (&mut *self.encoder, &mut self.staged) else { return Ok(None) };
        let mut leave = || Ok(Some((staged.share()?, file.seek(SeekFrom::Current(bytes as i64))? - bytes)));
        leave().map_err(|error| explain(&self.name, error))
    }

    pub fn publish(self) -> io::Result<()> {
        let publish = |staged: StagedFile| {
            // This gives back any room that was claimed and not used.
            staged.file().set_len(staged.file().stream_position()?)?;
            staged.publish()
        };
        let published = self.encoder.finish().and_then(|()| self.staged.map_or(Ok(()), publish));
        published.map_err(|error| explain(&self.name, error))
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.staged.is_none() {
            crate::progress::make_way();
        }
        self.encoder.write(bytes).map_err(|error| explain(&self.name, error))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn explain(name: &str, error: io::Error) -> io::Error {
    let advice = if error.kind() == ErrorKind::StorageFull { "; free some space, or choose another -o" } else { "" };
    io::Error::new(error.kind(), format!("cannot write {name}: {error}{advice}"))
}

#[cfg(unix)]
pub(super) fn as_file(stream: impl std::os::fd::AsFd) -> io::Result<File> {
    stream.as_fd().try_clone_to_owned().map(File::from)
}

#[cfg(windows)]
pub(super) fn as_file(stream: impl std::os::windows::io::AsHandle) -> io::Result<File> {
    stream.as_handle().try_clone_to_owned().map(File::from)
}
