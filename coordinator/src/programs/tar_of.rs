//! A file or a folder as a tar, whose contents are read only as it is uploaded.

use super::file_type::is_executable_file;
use super::shipping::unreadable;
use crate::files::InputFiles;
use anyhow::Result;
use gleaner_core::{Data, FileOnDemand, Mount};
use std::io;
use std::path::{Path, PathBuf};
use tar::{EntryType, Header};

const TAR_BLOCK_BYTES: u64 = 512;

/// An environment's links stay links. Others' are followed, since what they name would be left behind.
pub fn tar_of(path: &Path, keeps_links: bool, files: &mut InputFiles) -> Result<Data> {
    let (mut tar, mut headers) = (Data::default(), tar::Builder::new(Vec::new()));
    // A junction names an absolute path.
    for entry in walkdir::WalkDir::new(path).follow_links(!keeps_links || cfg!(windows)).sort_by_file_name() {
        let entry = entry.map_err(|error| unreadable(error.path().unwrap_or(path).to_owned().as_path(), error))?;
        let (metadata, mut header) = (entry.metadata()?, Header::new_gnu());
        let name: PathBuf = Path::new(Mount::ROOT).join(entry.path().strip_prefix(path)?).components().collect();
        header.set_metadata_in_mode(&metadata, tar::HeaderMode::Deterministic);
        match header.entry_type() {
            EntryType::Symlink => headers.append_link(&mut header, name, std::fs::read_link(entry.path())?)?,
            EntryType::Directory => headers.append_data(&mut header, name, io::empty())?,
            EntryType::Regular => {
                std::fs::File::open(entry.path()).map_err(|error| unreadable(entry.path(), error))?;
                header.set_mode(if is_executable_file(entry.path(), &metadata) { 0o755 } else { 0o644 });
                // Python and make compare these times.
                header.set_mtime(
                    metadata.modified()?.duration_since(std::time::UNIX_EPOCH).unwrap_or_default().as_secs(),
                );
                headers.append_data(&mut header, name, io::empty())?;
            }
            _ if entry.depth() == 0 => return Err(unreadable(path, "it is neither a file nor a folder")),
            _ => continue,
        }
        tar.append(std::mem::take(headers.get_mut()).into());
        if metadata.is_file() {
            files.watch(entry.path().into(), &metadata);
            tar.append(FileOnDemand::data(entry.into_path(), 0..metadata.len()));
            tar.append(vec![0; (metadata.len().next_multiple_of(TAR_BLOCK_BYTES) - metadata.len()) as usize].into());
        }
    }
    Ok(tar)
}
