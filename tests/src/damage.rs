//! Flipping bits in stored files.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::{FileExt, PermissionsExt};
use std::path::{Path, PathBuf};

/// As a disk would do it, with the file's time unchanged. `place` is given its length. A file may be gone already.
pub fn flip(path: &Path, place: impl FnOnce(u64) -> u64) -> Option<()> {
    let metadata = path.metadata().ok().filter(|metadata| metadata.len() > 0)?;
    fs::set_permissions(path, Permissions::from_mode(metadata.permissions().mode() | 0o200)).ok()?;
    let (file, offset, mut byte) =
        (File::options().read(true).write(true).open(path).ok()?, place(metadata.len()), [0]);
    file.read_exact_at(&mut byte, offset).ok()?;
    file.write_all_at(&[byte[0] ^ 1], offset).unwrap();
    file.set_modified(metadata.modified().unwrap()).unwrap();
    file.set_permissions(metadata.permissions()).ok()
}

/// Flips the first byte of the text in each of the files that hold it.
pub fn flip_text(files: Vec<PathBuf>, text: &str) {
    let flip_there = |path: &&PathBuf| {
        let bytes = fs::read(path).unwrap_or_default();
        let offset = bytes.windows(text.len()).position(|window| window == text.as_bytes());
        offset.and_then(|offset| flip(path, |_| offset as u64)).is_some()
    };
    assert!(files.iter().filter(flip_there).count() > 0, "no file holds `{text}`");
}
