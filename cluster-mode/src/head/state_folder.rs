//! `--state DIR`: a saved job's records in sled, files of its blocks, and what was unpacked to be shipped.

use super::directory::{Directory, Home};
use super::run::SETTINGS;
use crate::section::{Stretch, confirm};
use anyhow::{Context, Result};
use gleaner::site::{JOB, Records, set_removed_on_interrupt};
use gleaner_core::{
    Hash, Stamp, bad_input, create_private_folder, decode, encode, lock_folder, private_temporary_folder, say,
    sync_folder,
};
use gleaner_scheduler::{Change, Moment, RECORD_PREFIX, Scheduler};
use gleaner_worker::remove_all;
use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use tempfile::TempDir;

/// Goes up with any change to what is stored here.
const VERSION: &str = "1\n";
const VERSION_NAME: &str = "gleaner-cluster-version";
const OWN_NAMES: [&str; 5] = ["records", "blocks", "shipped", VERSION_NAME, "lock"];
/// The keys of the records that are not the scheduler's.
const COMMAND_KEY: u8 = b'c';
const DIRECTORY_KEY: u8 = b'd';
const FINGERPRINT_KEY: u8 = b'f';

pub struct StateFolder {
    pub path: PathBuf,
    /// Of all that the job is given in this run.
    pub fingerprint: Option<Hash>,
    records: Records,
    /// The working folder, and then the job's command.
    command: Vec<OsString>,
    _lock: File,
}

impl StateFolder {
    pub fn open(path: &Path, command: &[OsString]) -> Result<Self> {
        let (name, path) = (path.display(), std::path::absolute(path)?);
        match fs::read_to_string(path.join(VERSION_NAME)) {
            Ok(version) if version == VERSION => {}
            Ok(_) => return Err(bad_input!("{name} was saved by a later version of gleaner-cluster")),
            Err(_) if path.read_dir().is_ok_and(|mut entries| entries.next().is_some()) => {
                return Err(bad_input!("{name} is not empty and holds no saved job; give --state a folder of its own"));
            }
            Err(_) => {
                create_private_folder(&path).map_err(|error| bad_input!("{error:#}"))?;
                gleaner_core::write_private_file(&path.join(VERSION_NAME), VERSION.as_bytes())?;
            }
        }
        let lock = lock_folder(&path)?.ok_or_else(|| bad_input!("another run is using {name}"))?;
        OWN_NAMES[..3].iter().try_for_each(|own| create_private_folder(&path.join(own)))?;
        let command = [&[std::env::current_dir()?.into()], command].concat();
        let folder =
            Self { records: Records::open(&path.join("records"))?, path, fingerprint: None, command, _lock: lock };
        match folder.record::<Vec<OsString>>(COMMAND_KEY)? {
            Some(saved) if saved != folder.command => {
                let (place, words) = (saved[0].display(), saved[1..].join(OsStr::new(" ")));
                Err(bad_input!(
                    "{name} holds another job, `{}` in {place}; run that, or remove the folder",
                    words.display()
                ))
            }
            saved => {
                set_removed_on_interrupt(&folder.path, saved.is_none());
                Ok(folder)
            }
        }
    }

    pub fn holds_a_job(&self) -> bool {
        !matches!(self.record::<Vec<OsString>>(COMMAND_KEY), Ok(None))
    }

    pub fn load(&self, now: Moment) -> Result<Option<(Scheduler, Directory)>> {
        let Some(mut directory) = self.record::<Directory>(DIRECTORY_KEY)? else { return Ok(None) };
        for (path, stamp) in files(&directory) {
            stamp.map(|stamp| confirm(path, stamp)).transpose().map_err(|error| bad_input!("{error:#}"))?;
        }
        if self.record(FINGERPRINT_KEY)? != Some(self.fingerprint) {
            return Err(bad_input!(
                "an input, a parameter, the net or a shipped file has changed since the job was saved"
            ));
        }
        let mut scheduler = Scheduler::load(SETTINGS, now, self.records.load_raw(RECORD_PREFIX)?)?;
        scheduler.blocks_lost(&directory.lose_those_cut_short());
        let tasks = scheduler.status(JOB).context("the saved job has no records")?.tasks;
        say!("going on from {}, with {} tasks finished", self.path.display(), tasks.finished);
        Ok(Some((scheduler, directory)))
    }

    /// The files of blocks must be durable already. Until this returns, the earlier state stands.
    pub fn store(&mut self, mut changes: Vec<Change>, directory: &Directory) -> Result<()> {
        sync_folder(&self.path.join("blocks"))?;
        changes.push(Change::Put { key: vec![COMMAND_KEY], value: encode(&self.command) });
        changes.push(Change::Put { key: vec![DIRECTORY_KEY], value: encode(directory) });
        changes.push(Change::Put { key: vec![FINGERPRINT_KEY], value: encode(&self.fingerprint) });
        set_removed_on_interrupt(&self.path, false);
        self.records.commit(changes).with_context(|| format!("cannot write to {}", self.path.display()))?;
        let named: HashSet<&PathBuf> = files(directory).map(|(path, _)| path).collect();
        let all = self.path.join("blocks").read_dir()?.flatten().map(|entry| entry.path());
        all.filter(|path| !named.contains(path)).for_each(|path| remove_all(&path));
        Ok(())
    }

    pub fn new_blocks_file(&self) -> PathBuf {
        self.path.join("blocks").join(format!("{:x}", u64::from_le_bytes(gleaner_net::random_bytes())))
    }

    /// It stays with the state, because saved tasks name it.
    pub fn new_shipped_folder(&self) -> Result<TempDir> {
        let mut folder = private_temporary_folder(&self.path.join("shipped"))?;
        folder.disable_cleanup(!self.holds_a_job());
        Ok(folder)
    }

    pub fn remove(self) {
        let path = self.path.clone();
        drop(self);
        OWN_NAMES.iter().for_each(|own| remove_all(&path.join(own)));
        let _ = fs::remove_dir(path);
    }

    fn record<T: serde::de::DeserializeOwned>(&self, key: u8) -> Result<Option<T>> {
        self.records.load_raw(key)?.first().map(|(_, value)| decode(value)).transpose()
    }
}

/// Every file that a block lies in.
fn files(directory: &Directory) -> impl Iterator<Item = (&PathBuf, Option<Stamp>)> {
    directory.blocks.iter().flat_map(|(_, entry)| match &entry.home {
        Home::Saved(path, _) => vec![(path, None)],
        Home::Input(sections) => {
            let file =
                |stretch| if let &Stretch::File((ref path, _), stamp) = stretch { Some((path, stamp)) } else { None };
            sections.iter().flatten().filter_map(file).collect()
        }
        Home::Node { .. } | Home::Inline(_) => Vec::new(),
    })
}
