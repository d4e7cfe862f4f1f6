//! `gleaner restore`: a backup becomes a data folder, whose version is written last.

use super::archive::{Entry, Reader, read_all};
use super::numbers::Numbers;
use crate::clock::Clock;
use crate::server::storage::data_folder::{DataFolder, require_version};
use crate::server::storage::records::Records;
use anyhow::{Context, Result, bail, ensure};
use gleaner_core::{bad_input, create_private_folder, lock_folder, sync_folder};
use gleaner_scheduler::Change;
use std::collections::BTreeSet;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;

const COMMIT_BYTES: usize = 4 << 20;

/// Returns when the backup was made, in Unix milliseconds.
pub fn restore(file: &Path, folder: &DataFolder) -> Result<u64> {
    let name = folder.0.display();
    let holds_more_than = |own: &str| {
        // A disk of its own has this from the start.
        let is_foreign = |entry: std::fs::DirEntry| entry.file_name() != "lost+found" && entry.file_name() != own;
        folder.0.is_file() || folder.0.read_dir().is_ok_and(|entries| entries.flatten().any(is_foreign))
    };
    let taken = || bad_input!("{name} is not empty; restore to a new folder, or move this one away first");
    ensure!(!holds_more_than(""), taken());
    let mut archive = Reader::open(file)?;
    let (Entry::Begin { unix_ms }, version) = archive.next_entry()? else { bail!("the backup is malformed") };
    require_version(&String::from_utf8_lossy(&read_all(version)?), file)?;
    create_private_folder(&folder.0).map_err(|error| bad_input!("{error:#}"))?;
    let _claim = lock_folder(&folder.0)?.filter(|_| !holds_more_than("lock")).ok_or_else(taken)?;
    let age = Duration::from_millis(Clock::start().now().unix_ms.saturating_sub(unix_ms));
    let unpacked = unpack(&mut archive, folder, age).and_then(|()| folder.write_version());
    if unpacked.is_err() {
        let own = folder.0.read_dir()?.flatten().filter(|entry| entry.file_name() != "lost+found");
        own.for_each(|entry| gleaner_worker::remove_all(&entry.path()));
    }
    unpacked.map(|()| unix_ms).with_context(|| format!("cannot restore to {name}"))
}

fn unpack(archive: &mut Reader, folder: &DataFolder, age: Duration) -> Result<()> {
    folder.create_parts()?;
    let (records, mut folders) = (Records::open(&folder.records())?, BTreeSet::new());
    let (mut changes, mut bytes) = (Vec::new(), 0);
    loop {
        match archive.next_entry()? {
            (Entry::Record { key }, value) => {
                let value = read_all(value)?;
                bytes += key.len() + value.len();
                changes.push(Change::Put { key, value });
            }
            (Entry::File { path }, content) => drop(folders.insert(write_file(&folder.0, &path, content)?)),
            (Entry::Begin { .. }, _) => bail!("the backup is malformed"),
            (Entry::End, _) => break,
        }
        if bytes >= COMMIT_BYTES {
            records.commit(std::mem::take(&mut changes))?;
            bytes = 0;
        }
    }
    records.commit(changes)?;
    records.commit(Numbers::skip(&records, age)?)?;
    Ok(folders.iter().try_for_each(|folder| sync_folder(folder))?)
}

/// Returns its folder.
fn write_file(root: &Path, names: &[String], mut content: impl Read) -> Result<PathBuf> {
    let is_plain = |name: &String| Path::new(name).file_name().is_some_and(|plain| plain == &**name);
    ensure!(!names.is_empty() && names.iter().all(is_plain), "the backup names the path {names:?}");
    let path = root.join(PathBuf::from_iter(names));
    let folder = path.parent().expect("it is below the root");
    create_private_folder(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    io::copy(&mut content, &mut file)?;
    file.persist_noclobber(&path)?.sync_all()?;
    Ok(folder.into())
}
