//! A file that is written out of sight, and takes its name only when it is whole.

use super::hideout::Hideout;
use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

const STAGED_NAME: &str = "output";
/// As many as Linux follows.
const LINKS_MAX: usize = 40;

pub struct StagedFile {
    file: File,
    target: PathBuf,
    /// A private folder beside the target. `None` while the file has no name, which even `kill -9` leaves no trace of.
    hideout: Option<Hideout>,
}

impl StagedFile {
    pub fn create(path: &Path) -> io::Result<Self> {
        let target = follow_links(std::path::absolute(path)?);
        if target.as_os_str().as_encoded_bytes().last().is_some_and(|&last| std::path::is_separator(last.into())) {
            return Err(io::Error::new(ErrorKind::IsADirectory, "that names a folder, and the output is a file"));
        }
        // A rename would replace even a file that this user may not write to.
        match File::options().write(true).open(&target) {
            Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
            _ => {}
        }
        let folder = target.parent().ok_or(ErrorKind::IsADirectory)?;
        fs::metadata(folder)?;
        if let Ok(file) = nameless::create(folder) {
            return Ok(Self { file, target, hideout: None });
        }
        let hideout = hideout_beside(&target)?;
        Ok(Self { file: File::create_new(hideout.path().join(STAGED_NAME))?, target, hideout: Some(hideout) })
    }

    pub fn file(&self) -> &File {
        &self.file
    }

    /// A name by which other machines can write to it.
    pub fn share(&mut self) -> io::Result<PathBuf> {
        if self.hideout.is_none() {
            let hideout = hideout_beside(&self.target)?;
            nameless::link(&self.file, &hideout.path().join(STAGED_NAME))?;
            self.hideout = Some(hideout);
        }
        Ok(self.hideout.iter().map(|hideout| hideout.path().join(STAGED_NAME)).collect())
    }

    pub fn publish(mut self) -> io::Result<()> {
        let replaced = fs::metadata(&self.target).ok();
        if let Some(old) = &replaced {
            inherit(&self.file, old)?;
            // Otherwise a power cut could leave neither the old content nor the new.
            self.file.sync_all()?;
        }
        if self.hideout.is_none() && replaced.is_none() && nameless::link(&self.file, &self.target).is_ok() {
            return Ok(());
        }
        fs::rename(self.share()?, &self.target)
    }
}

fn hideout_beside(target: &Path) -> io::Result<Hideout> {
    Hideout::create_in(target.parent().ok_or(ErrorKind::IsADirectory)?)
}

/// One spelling for all the paths that lead to the same place, which need not exist yet.
pub fn resolved(path: &Path) -> PathBuf {
    let whole = follow_links(std::path::absolute(path).unwrap_or_else(|_| path.into()));
    let resolve = |known: &Path| Some(known.canonicalize().ok()?.join(whole.strip_prefix(known).ok()?));
    whole.ancestors().find_map(resolve).map_or_else(|| whole.clone(), |path| path.components().collect())
}

/// Writing to a link writes to what it names, which need not exist yet.
fn follow_links(mut path: PathBuf) -> PathBuf {
    for _ in 0..LINKS_MAX {
        let Ok(named) = fs::read_link(&path) else { break };
        path.pop();
        path.push(named);
    }
    path
}

fn inherit(file: &File, old: &Metadata) -> io::Result<()> {
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        // Only root may give a file away, but anyone may keep a group of their own.
        let _ = fchown(file, Some(old.uid()), Some(old.gid())).or_else(|_| fchown(file, None, Some(old.gid())));
    }
    file.set_permissions(old.permissions())
}

#[cfg(target_os = "linux")]
mod nameless {
    use rustix::fs::{AtFlags, CWD, Mode, OFlags};
    use std::fs::File;
    use std::io;
    use std::os::fd::AsRawFd;
    use std::path::Path;

    pub fn create(folder: &Path) -> io::Result<File> {
        let flags = OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC;
        let file = File::from(rustix::fs::open(folder, flags, Mode::from_raw_mode(0o666))?);
        std::fs::metadata(handle(&file)).map(|_| file)
    }

    pub fn link(file: &File, name: &Path) -> io::Result<()> {
        Ok(rustix::fs::linkat(CWD, handle(file), CWD, name, AtFlags::SYMLINK_FOLLOW)?)
    }

    fn handle(file: &File) -> String {
        format!("/proc/self/fd/{}", file.as_raw_fd())
    }
}

#[cfg(not(target_os = "linux"))]
mod nameless {
    use std::fs::File;
    use std::io::{self, ErrorKind};
    use std::path::Path;

    pub fn create(_: &Path) -> io::Result<File> {
        Err(ErrorKind::Unsupported.into())
    }

    pub fn link(_: &File, _: &Path) -> io::Result<()> {
        Err(ErrorKind::Unsupported.into())
    }
}
