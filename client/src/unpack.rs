//! Unpacking a tar that someone else made.

use std::io::{self, Read};
use std::path::Path;
use tar::EntryType;

/// Nothing lands outside the folder, and nothing grows beyond the tar's own size.
pub fn unpack(tar: impl Read, folder: &Path) -> io::Result<()> {
    let mut archive = tar::Archive::new(tar);
    archive.set_overwrite(false);
    for entry in archive.entries()? {
        let mut entry = entry?;
        match entry.header().entry_type() {
            // A folder that arrived read-only could not be filled.
            EntryType::Directory => entry.set_mask(0),
            EntryType::Regular | EntryType::Link | EntryType::Symlink => entry.set_mask(0o222),
            _ => continue,
        }
        entry.unpack_in(folder)?;
    }
    Ok(())
}
