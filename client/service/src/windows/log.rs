//! Standard error as a file of bounded size.
//!
//! Processes append to the file themselves, since a pipe would lose the last words of one that crashes.
#![allow(unsafe_code)]

use anyhow::{Context, Result};
use gleaner_core::windows::check;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::os::windows::io::IntoRawHandle;
use std::path::Path;
use std::time::Duration;
use windows_sys::Win32::System::Console::{STD_ERROR_HANDLE, SetStdHandle};

const BYTES_MAX: u64 = 2 << 20;
const CHECK_INTERVAL: Duration = Duration::from_secs(10);

/// From now on, this process and its new children write their errors to `client.log`.
pub fn start(folder: &Path) -> Result<()> {
    let path = folder.join("client.log");
    let file = File::options().append(true).create(true).open(&path);
    let file = file.with_context(|| format!("cannot open {}", path.display()))?;
    // SAFETY: the handle is never closed, so it outlives every use as standard error.
    check(unsafe { SetStdHandle(STD_ERROR_HANDLE, file.into_raw_handle()) }).context("cannot start the log")?;
    std::thread::Builder::new().name("log".into()).spawn(move || {
        loop {
            // A viewer that locks the file only delays this.
            let _ = rotate(&path);
            std::thread::sleep(CHECK_INTERVAL);
        }
    })?;
    Ok(())
}

/// Moves the end of a long log to `client.old.log`. Renaming would not do, as writers keep their handles.
fn rotate(path: &Path) -> io::Result<()> {
    let mut log = File::options().read(true).write(true).open(path)?;
    if log.metadata()?.len() <= BYTES_MAX {
        return Ok(());
    }
    log.seek(SeekFrom::End(-(BYTES_MAX as i64)))?;
    let old = File::create(path.with_extension("old.log"));
    let copied = old.and_then(|mut old| io::copy(&mut (&log).take(BYTES_MAX), &mut old));
    // Also when the disk is too full for the copy.
    log.set_len(0)?;
    copied.map(drop)
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::io::Write;

    #[test]
    fn a_long_log_starts_again_under_its_writer() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("client.log");
        let mut writer = File::options().append(true).create(true).open(&path).unwrap();
        writer.write_all(&vec![b'.'; BYTES_MAX as usize]).unwrap();
        rotate(&path).unwrap();
        writer.write_all(b"last").unwrap();
        rotate(&path).unwrap();
        writer.write_all(b"first").unwrap();

        let old = std::fs::read(folder.path().join("client.old.log")).unwrap();
        assert!(old.len() as u64 == BYTES_MAX && old.ends_with(b"last"));
        assert_eq!(std::fs::read(&path).unwrap(), b"first");
    }
}
