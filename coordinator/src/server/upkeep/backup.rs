//! `gleaner backup`: the records as of one moment, and every file that they name.

use super::archive::{Entry, Reader, Writer, read_all};
use super::snapshot::EXPORT_NAME;
use crate::clock::Clock;
use crate::files::{is_standard_stream, resolved};
use crate::interrupt::private_folder_in;
use crate::server::storage::block_files::BlockFiles;
use crate::server::storage::data_folder::{DataFolder, STATE_VERSION};
use crate::server::storage::records::{Records, Table};
use crate::submit::with_credentials;
use anyhow::{Context, Result, ensure};
use gleaner_catalog::StoredBlock;
use gleaner_core::{Hash, ReleaseName, bad_input, decode, sync_folder};
use gleaner_net::Credentials;
use gleaner_net::protocol::Request;
use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::path::{Path, PathBuf};
use tempfile::NamedTempFile;
use tokio::task::block_in_place;

struct Backup<'a> {
    folder: &'a DataFolder,
    archive: Writer,
    blocks: BlockFiles,
    /// How much of each file the records name. A pack may still be growing.
    block_files: BTreeMap<u64, u64>,
    /// Opened beforehand, since one may be withdrawn meanwhile.
    releases: HashMap<PathBuf, File>,
    damaged_blocks: u64,
}

/// Returns the size of the file.
pub fn back_up(folder: &DataFolder, output: &Path) -> Result<u64> {
    folder.require_grid()?;
    let (name, target) = (output.display(), resolved(output));
    if is_standard_stream(output) || target.metadata().is_ok_and(|existing| !existing.is_file()) {
        return Err(bad_input!("a backup is written to a file, which {name} is not"));
    }
    if target.starts_with(resolved(&folder.0)) {
        return Err(bad_input!("{name} is inside the folder that it is to back up; put it elsewhere"));
    }
    let parent = target.parent().expect("it is not a folder");
    let hideout = private_folder_in(parent).map_err(|error| bad_input!("cannot write {name}: {error}"))?;
    let staged = NamedTempFile::new_in(&hideout)?;
    let mut backup = Backup::begin(folder, staged.reopen()?)?;
    match folder.running_coordinator() {
        Ok((admin, _)) => backup.add_served(admin),
        Err(_) => backup.add_stopped(),
    }
    .with_context(|| format!("cannot back up to {name}"))?;
    let file = backup.archive.finish().with_context(|| format!("cannot write {name}"))?;
    file.sync_all()?;
    staged.persist(&target)?;
    sync_folder(parent)?;
    let damaged = backup.damaged_blocks;
    ensure!(damaged == 0, "{name} is written, but {damaged} blocks were damaged or missing; {}", folder.advice());
    Ok(file.metadata()?.len())
}

impl<'a> Backup<'a> {
    fn begin(folder: &'a DataFolder, file: File) -> Result<Self> {
        let mut archive = Writer::new(file)?;
        archive.add(&Entry::Begin { unix_ms: Clock::start().now().unix_ms }, STATE_VERSION.as_bytes())?;
        let paths = folder.releases().read_dir()?.flatten().map(|entry| entry.path());
        let releases = paths.filter_map(|path| Some((path.clone(), File::open(path).ok()?))).collect();
        let blocks = BlockFiles::for_reading(folder.blocks());
        Ok(Self { folder, archive, blocks, block_files: BTreeMap::new(), releases, damaged_blocks: 0 })
    }

    fn add_stopped(&mut self) -> Result<()> {
        let _claim = self.folder.claim()?;
        for record in Records::open(&self.folder.records()).map_err(|error| self.folder.advise(error))?.scan(&[]) {
            let (key, value) = record?;
            self.add_record(key, &value.map_err(|error| self.folder.advise(error))?)?;
        }
        self.add_files()
    }

    fn add_served(&mut self, admin: Credentials) -> Result<()> {
        with_credentials(admin, false, async |link| {
            let connection = link.persist(|connection| async { Ok(connection) }).await?;
            let mut stream = connection.start(&Request::Snapshot).await?;
            let scratch: String = stream.receiver.answer().await?;
            block_in_place(|| {
                let mut export = Reader::open(&self.folder.snapshots().join(scratch).join(EXPORT_NAME))?;
                while let (Entry::Record { key }, value) = export.next_entry()? {
                    self.add_record(key, &read_all(value)?)?;
                }
                self.add_files()
            })?;
            let sent = stream.sender.send(&()).await;
            stream.answer_after(sent).await.context("the coordinator stopped meanwhile; run this again")
        })
    }

    fn add_record(&mut self, key: Vec<u8>, value: &[u8]) -> Result<()> {
        if key[0] == Table::Blocks as u8 {
            let stored = StoredBlock::from_record(&key, value)?;
            self.damaged_blocks += u64::from(!self.blocks.is_intact(&stored)?);
            let bytes: u64 = stored.block.section_bytes.iter().map(|bytes| bytes + size_of::<Hash>() as u64).sum();
            let end = self.block_files.entry(stored.file).or_default();
            *end = (stored.offset + bytes).max(*end);
        } else if key[0] == Table::Releases as u8 {
            let path = self.folder.releases().join(decode::<ReleaseName>(&key[1..])?.to_string());
            let file = self.releases.remove(&path).map_or_else(|| File::open(&path), Ok);
            self.add_file(&path, file.with_context(|| format!("cannot read {}", path.display()))?, u64::MAX)?;
        }
        self.archive.add(&Entry::Record { key }, value)
    }

    fn add_files(&mut self) -> Result<()> {
        let blocks = std::mem::take(&mut self.block_files).into_iter();
        let blocks = blocks.map(|(number, bytes)| (self.blocks.path(number), bytes));
        let loose = [(self.folder.web_certificate(), u64::MAX)];
        for (path, bytes) in blocks.chain(loose).collect::<Vec<_>>() {
            match File::open(&path) {
                // A missing block has been counted, and not every grid has a certificate.
                Err(error) if error.kind() == std::io::ErrorKind::NotFound => {}
                file => {
                    self.add_file(&path, file.with_context(|| format!("cannot read {}", path.display()))?, bytes)?
                }
            }
        }
        Ok(())
    }

    fn add_file(&mut self, path: &Path, file: File, bytes_max: u64) -> Result<()> {
        let path = path.strip_prefix(&self.folder.0)?.iter().map(|name| name.to_string_lossy().into()).collect();
        self.archive.add_from(&Entry::File { path }, file.metadata()?.len().min(bytes_max), file)
    }
}
