//! Getting files to tasks. Embedded, they are used where they lie. For a grid, each becomes a tar that is never stored.

use super::archive;
use crate::files::InputFiles;
use crate::planned::{UPLOAD_BYTES, Venue};
use anyhow::Result;
use gleaner_core::{Data, FileOnDemand, Mount, bad_input};
use gleaner_scheduler::bags::{Shipment, Shipped};
use std::io;
use std::path::{Component, Path, PathBuf};
use tar::{EntryType, Header};

/// Small tars share a block, so that they cost one request and one sync.
const SECTIONS_PER_BLOCK_MAX: usize = 1000;
const TAR_BLOCK_BYTES: u64 = 512;

pub struct Shipper {
    pub venue: Venue,
    /// The place of the first new input among the job's.
    first_input: u64,
    pub inputs: Vec<Vec<Data>>,
    /// Whether the last input can take more sections.
    is_last_shared: bool,
    /// Where each shipment lies on this machine, in the order shipped.
    pub shipped: Vec<(Shipment, PathBuf)>,
    pub files: InputFiles,
}

impl Shipper {
    pub fn new(venue: Venue, first_input: u64) -> Self {
        Self {
            venue,
            first_input,
            inputs: Vec::new(),
            is_last_shared: false,
            shipped: Vec::new(),
            files: InputFiles::default(),
        }
    }

    /// A task finds it under its own name, and also under the relative path that was typed.
    pub fn ship_file(&mut self, path: &Path, platform: Option<String>) -> Result<()> {
        let whole = path.canonicalize().map_err(|error| unreadable(path, error))?;
        let own_name = path.file_name().or(whole.file_name()).ok_or_else(|| unreadable(path, "it has no name"))?;
        let mut names = vec![plain_name(Path::new(own_name))?];
        if path.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
            && path.file_name().is_some()
        {
            names.insert(0, plain_name(path)?);
            names.dedup();
        }
        match self.shipped.iter().find(|(other, _)| other.names.first() == names.first() && other.platform == platform)
        {
            Some((_, other)) if *other == whole => Ok(()),
            Some((_, other)) => {
                Err(bad_input!("{} and {} would both be called {}", other.display(), path.display(), names[0]))
            }
            None => self.ship_as(names, &whole, platform, false),
        }
    }

    /// `FILE#NAME` chooses the name that tasks see.
    pub fn ship_archive(&mut self, argument: &str) -> Result<()> {
        let (path, alias) =
            argument.rsplit_once('#').filter(|_| !Path::new(argument).exists()).unwrap_or((argument, ""));
        let opened = archive::open(Path::new(path))?;
        self.files.keep(opened.holder);
        let names = if alias.is_empty() { opened.names } else { vec![plain_name(Path::new(alias))?] };
        self.ship_as(names, &opened.root, None, true)
    }

    pub fn ship_as(
        &mut self,
        names: Vec<String>,
        path: &Path,
        platform: Option<String>,
        is_environment: bool,
    ) -> Result<()> {
        let shipment = Shipment { names, content: self.content(path, is_environment)?, platform, is_environment };
        self.shipped.push((shipment, path.into()));
        Ok(())
    }

    /// For a file that only some tasks get.
    pub fn parameter_file(&mut self, path: &Path) -> Result<Shipment> {
        Ok(Shipment {
            names: vec![plain_name(path)?],
            content: self.content(path, false)?,
            platform: None,
            is_environment: false,
        })
    }

    pub fn shipments(&self) -> Vec<Shipment> {
        self.shipped.iter().map(|(shipment, _)| shipment.clone()).collect()
    }

    fn content(&mut self, path: &Path, is_environment: bool) -> Result<Shipped> {
        if self.venue == Venue::Embedded {
            return Ok(Shipped::Local(path.canonicalize().map_err(|error| unreadable(path, error))?));
        }
        let tar = self.tar(path, is_environment)?;
        let has_room = |sections: &&mut Vec<Data>| {
            sections.len() < SECTIONS_PER_BLOCK_MAX
                && sections.iter().map(Data::len).sum::<u64>() + tar.len() <= UPLOAD_BYTES
        };
        // An environment has blocks of its own, by which workers recognise it in a later job.
        let (end, may_share) = (self.first_input + self.inputs.len() as u64, self.is_last_shared && !is_environment);
        if let Some(sections) = self.inputs.last_mut().filter(|_| may_share).filter(has_room) {
            sections.push(tar);
            return Ok(Shipped::Uploaded { inputs: end - 1..end, section: sections.len() as u32 - 1 });
        }
        let starts = (0..tar.len()).step_by(UPLOAD_BYTES as usize);
        self.inputs.extend(starts.map(|start| vec![tar.slice(start..tar.len().min(start + UPLOAD_BYTES))]));
        self.is_last_shared = !is_environment;
        Ok(Shipped::Uploaded { inputs: end..self.first_input + self.inputs.len() as u64, section: 0 })
    }

    /// An environment's links stay links. Others' are followed, since what they name would be left behind.
    fn tar(&mut self, path: &Path, keeps_links: bool) -> Result<Data> {
        let (mut tar, mut headers) = (Data::default(), tar::Builder::new(Vec::new()));
        for entry in walkdir::WalkDir::new(path).follow_links(!keeps_links).sort_by_file_name() {
            let entry = entry.map_err(|error| unreadable(error.path().unwrap_or(path).to_owned().as_path(), error))?;
            let (metadata, mut header) = (entry.metadata()?, Header::new_gnu());
            let name: PathBuf = Path::new(Mount::ROOT).join(entry.path().strip_prefix(path)?).components().collect();
            header.set_metadata_in_mode(&metadata, tar::HeaderMode::Deterministic);
            match header.entry_type() {
                EntryType::Symlink => headers.append_link(&mut header, name, std::fs::read_link(entry.path())?)?,
                EntryType::Directory => headers.append_data(&mut header, name, io::empty())?,
                EntryType::Regular => {
                    std::fs::File::open(entry.path()).map_err(|error| unreadable(entry.path(), error))?;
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
                self.files.watch(entry.path().into(), &metadata);
                tar.append(FileOnDemand::data(entry.into_path(), 0..metadata.len()));
                tar.append(
                    vec![0; (metadata.len().next_multiple_of(TAR_BLOCK_BYTES) - metadata.len()) as usize].into(),
                );
            }
        }
        Ok(tar)
    }
}

/// The path as a task sees it: without a root, a `.` or a `..`.
pub fn plain_name(path: &Path) -> Result<String> {
    let parts =
        path.components().filter(|part| matches!(part, Component::Normal(_))).map(|part| part.as_os_str().to_str());
    let parts: Option<Vec<&str>> = parts.collect();
    parts
        .filter(|parts| !parts.is_empty())
        .map(|parts| parts.join("/"))
        .ok_or_else(|| unreadable(path, "its name is empty or is not UTF-8"))
}

fn unreadable(path: &Path, cause: impl std::fmt::Display) -> anyhow::Error {
    bad_input!("cannot ship {}: {cause}", path.display())
}
