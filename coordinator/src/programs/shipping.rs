//! Getting files to tasks. Embedded, they are used where they lie. For a grid, each becomes a tar that is never stored.

use super::executable::is_inside;
use super::tar_of::tar_of;
use super::{SentFiles, archive};
use crate::files::InputFiles;
use crate::planned::{PlannedJob, UPLOAD_BYTES, Venue};
use crate::site;
use anyhow::Result;
use gleaner_core::{Data, Encoded, Rules, bad_input, create_file, is_executable};
use gleaner_flow::{BlockName, Extent, File};
use gleaner_scheduler::bags::{Shipment, Shipped};
use std::io;
use std::ops::Range;
use std::path::{Component, Path, PathBuf};

/// Small tars share a block, so that they cost one request and one sync.
const SECTIONS_PER_BLOCK_MAX: usize = 1000;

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
    /// If set, the job is someone else's, and every path that it names must be found by [`Self::locate`].
    pub sent: Option<SentFiles>,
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
            sent: None,
        }
    }

    /// A task finds it under its own name, and also under the relative path that was typed.
    pub fn ship_file(&mut self, path: &Path, platform: Option<String>) -> Result<()> {
        self.ship_file_of(Path::new(""), path, platform)
    }

    /// Likewise, for a path that starts from `folder`.
    pub fn ship_file_of(&mut self, folder: &Path, path: &Path, platform: Option<String>) -> Result<()> {
        let whole = self.locate(folder, path)?.canonicalize().map_err(|error| unreadable(&folder.join(path), error))?;
        let own_name = path.file_name().or(whole.file_name()).ok_or_else(|| unreadable(path, "it has no name"))?;
        let mut names = vec![plain_name(Path::new(own_name))?];
        if is_inside(path) && path.file_name().is_some() {
            names.insert(0, plain_name(path)?);
            names.dedup();
        }
        match self.shipped.iter().find(|(other, _)| other.names.first() == names.first() && other.platform == platform)
        {
            Some((other, _)) if other.source == self.source_of(&whole)? => Ok(()),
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

    /// Its top folder stays, as it does under Hadoop.
    pub fn ship_whole_archive(&mut self, path: &Path, name: &str) -> Result<()> {
        // Its links could lead anywhere.
        self.require_own_machine("unpack an archive")?;
        let opened = archive::open(path)?;
        let root = opened.holder.as_ref().map_or(opened.root, |holder| holder.path().into());
        self.files.keep(opened.holder);
        self.ship_as(vec![name.into()], &root, None, true)
    }

    /// If the file cannot be executed, a copy that can goes in its place.
    pub fn ship_executable(&mut self, name: String, path: &Path) -> Result<()> {
        if cfg!(windows) || is_executable(&path.metadata().map_err(|error| unreadable(path, error))?) {
            return self.ship_as(vec![name], path, None, false);
        }
        let folder = site::new_shared_folder()?;
        let copy = folder.path().join("program");
        io::copy(
            &mut std::fs::File::open(path).map_err(|error| unreadable(path, error))?,
            &mut create_file(&copy, true)?,
        )?;
        self.files.keep(Some(folder));
        self.ship_as(vec![name], &copy, None, false)?;
        self.shipped.last_mut().expect("just shipped").0.source = self.source_of(path)?;
        Ok(())
    }

    /// Adds the bytes to the job's inputs.
    pub fn file_token(&mut self, name: String, data: Data, is_executable: bool) -> File {
        let (bytes, (inputs, section)) = (data.len(), self.add_input(data, false));
        let extents = inputs.map(|input| Extent { block: BlockName::JobInput(input), section }).collect();
        File { name, bytes, is_executable, extents }
    }

    pub fn into_job(self, name: String, bag: Encoded, rules: Rules) -> (PlannedJob, InputFiles) {
        (PlannedJob { name, bag, inputs: self.inputs, preparation: None, rules }, self.files)
    }

    pub fn ship_as(
        &mut self,
        names: Vec<String>,
        path: &Path,
        platform: Option<String>,
        is_environment: bool,
    ) -> Result<()> {
        let (content, source) = (self.content(path, is_environment)?, self.source_of(path)?);
        let shipment = Shipment { names, content, source, platform, is_environment };
        self.shipped.push((shipment, path.into()));
        Ok(())
    }

    /// For a file that only some tasks get.
    pub fn parameter_file(&mut self, path: &Path) -> Result<Shipment> {
        Ok(Shipment {
            names: vec![plain_name(path)?],
            content: self.content(path, false)?,
            source: String::new(),
            platform: None,
            is_environment: false,
        })
    }

    pub fn shipments(&self) -> Vec<Shipment> {
        self.shipped.iter().map(|(shipment, _)| shipment.clone()).collect()
    }

    fn content(&mut self, path: &Path, is_environment: bool) -> Result<Shipped> {
        if self.venue == Venue::Embedded {
            self.files.remember(path);
            return Ok(Shipped::Local(path.canonicalize().map_err(|error| unreadable(path, error))?));
        }
        let tar = tar_of(path, is_environment, &mut self.files)?;
        let (inputs, section) = self.add_input(tar, is_environment);
        Ok(Shipped::Uploaded { inputs, section })
    }

    /// Returns the inputs that hold the data, and its section in each.
    fn add_input(&mut self, data: Data, is_environment: bool) -> (Range<u64>, u32) {
        let has_room = |sections: &&mut Vec<Data>| {
            sections.len() < SECTIONS_PER_BLOCK_MAX
                && sections.iter().map(Data::len).sum::<u64>() + data.len() <= UPLOAD_BYTES
        };
        // An environment has blocks of its own, by which workers recognise it in a later job.
        let (end, may_share) = (self.first_input + self.inputs.len() as u64, self.is_last_shared && !is_environment);
        if let Some(sections) = self.inputs.last_mut().filter(|_| may_share).filter(has_room) {
            sections.push(data);
            return (end - 1..end, sections.len() as u32 - 1);
        }
        let starts = (0..data.len().max(1)).step_by(UPLOAD_BYTES as usize);
        self.inputs.extend(starts.map(|start| vec![data.slice(start..data.len().min(start + UPLOAD_BYTES))]));
        self.is_last_shared = !is_environment;
        (end..self.first_input + self.inputs.len() as u64, 0)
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

pub(super) fn unreadable(path: &Path, cause: impl std::fmt::Display) -> anyhow::Error {
    bad_input!("cannot ship {}: {cause}", path.display())
}
