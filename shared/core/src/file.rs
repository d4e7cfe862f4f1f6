//! Files as storage, and private files and folders.

use crate::{Data, Location, Storage};
use anyhow::{Context, Result};
use positioned_io::ReadAt;
use serde::{Deserialize, Serialize};
use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant, UNIX_EPOCH};

/// A file that is opened for each read, so that any number of them fit under the limit on open files.
pub struct FileOnDemand(PathBuf);

impl FileOnDemand {
    pub fn data(path: PathBuf, range: Range<u64>) -> Data {
        Data::new(Arc::new(Self(path)), range)
    }

    pub fn join(locations: &[Location]) -> Data {
        locations.iter().map(|(path, range)| Self::data(path.clone(), range.clone())).collect()
    }
}

impl Storage for File {
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        self.read_exact_at(offset, buffer)
    }
}

impl Storage for FileOnDemand {
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        File::open(&self.0).and_then(|file| file.read_exact_at(offset, buffer)).map_err(|error| {
            let cause = match error.kind() {
                io::ErrorKind::UnexpectedEof => "it became shorter while the job was reading it".into(),
                _ => error.to_string(),
            };
            io::Error::new(error.kind(), format!("cannot read {}: {cause}", self.0.display()))
        })
    }

    fn path(&self) -> Option<&Path> {
        // Messages can carry no other name.
        self.0.to_str().map(Path::new)
    }
}

/// A file's size and time, by which a change to it is noticed.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp(u64, Option<Duration>);

impl Stamp {
    pub fn of(metadata: &fs::Metadata) -> Self {
        Self(metadata.len(), metadata.modified().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok()))
    }
}

/// Creates a file that must not exist yet.
pub fn create_file(path: &Path, is_executable: bool) -> io::Result<File> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, if is_executable { 0o777 } else { 0o666 });
    #[cfg(not(unix))]
    let _ = is_executable;
    options.write(true).create_new(true).open(path)
}

pub fn is_executable(metadata: &fs::Metadata) -> bool {
    cfg_select! {
        unix => std::os::unix::fs::MetadataExt::mode(metadata) & 0o111 != 0,
        _ => metadata.is_dir(),
    }
}

/// Creates a file that must not exist yet, with room for this many bytes.
pub fn create_with_room(path: &Path, bytes: u64) -> io::Result<File> {
    let file = File::create_new(path)?;
    reserve_room(&file, bytes)?;
    Ok(file)
}

/// Finds a full disk before any work is done, and makes the writes that follow faster. The length stays as it is.
pub fn reserve_room(file: &File, bytes: u64) -> io::Result<()> {
    #[cfg(target_os = "linux")]
    // Other errors mean that this file system cannot reserve.
    if let Err(error @ (rustix::io::Errno::NOSPC | rustix::io::Errno::DQUOT)) =
        rustix::fs::fallocate(file, rustix::fs::FallocateFlags::KEEP_SIZE, 0, bytes)
    {
        return Err(error.into());
    }
    #[cfg(not(target_os = "linux"))]
    let _ = (file, bytes);
    Ok(())
}

/// Creates the folder, and any missing parents, for this user alone.
pub fn create_private_folder(folder: &Path) -> Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder).with_context(|| format!("cannot create the folder {}", folder.display()))
}

/// A hidden folder for this user alone, which goes when it is dropped.
pub fn private_temporary_folder(parent: &Path) -> io::Result<tempfile::TempDir> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    builder.prefix(".gleaner-").tempdir_in(parent)
}

/// Replaces a file that only this user can read, durably and all at once.
pub fn write_private_file(path: &Path, content: &[u8]) -> Result<()> {
    let folder = path.parent().expect("a file lies in a folder");
    create_private_folder(folder)?;
    let write = || {
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(content)?;
        file.as_file().sync_all()?;
        file.persist(path)?;
        sync_folder(folder)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

/// Makes the folder's new entries survive a power cut. Windows does so unasked.
pub fn sync_folder(folder: &Path) -> io::Result<()> {
    if cfg!(unix) { File::open(folder)?.sync_all() } else { Ok(()) }
}

/// Like [`lock_folder`], but a process that has just been killed gets time to leave.
pub fn wait_for_folder(folder: &Path) -> Result<Option<File>> {
    let deadline = Instant::now() + Duration::from_secs(5);
    loop {
        match lock_folder(folder)? {
            None if Instant::now() < deadline => std::thread::sleep(Duration::from_millis(20)),
            lock => return Ok(lock),
        }
    }
}

/// Claims a folder until the returned file is closed. `None` means that another process has it.
pub fn lock_folder(folder: &Path) -> Result<Option<File>> {
    let path = folder.join("lock");
    let file = File::create(&path).with_context(|| format!("cannot open {}", path.display()))?;
    match file.try_lock() {
        Ok(()) => Ok(Some(file)),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(error)) => Err(error).with_context(|| format!("cannot lock {}", path.display())),
    }
}
