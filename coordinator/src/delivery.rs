//! Where the parts of a job's result go, in order. Nothing shows in a file or a folder until all have come.

pub mod layout;
mod parts_folder;
mod places;

use crate::commands::counter_rows;
use crate::files::Output;
use anyhow::Result;
use gleaner_core::{Data, Encoded, JobStatus, say};
use layout::Shape;
pub use parts_folder::PartsFolder;
pub use places::Places;
use serde::{Deserialize, Serialize};
use std::ops::Range;
use std::path::{Path, PathBuf};

pub enum Delivery {
    Joined(Output),
    Parts(PartsFolder),
    Places(Box<Places>),
}

/// A range of a part, and where it goes in a file that exists.
#[derive(Clone, Serialize, Deserialize)]
pub struct Placement {
    pub range: Range<u64>,
    pub path: PathBuf,
    pub offset: u64,
}

impl Delivery {
    /// The one that suits a job of this description.
    pub fn create(bag: &Encoded, path: &Path) -> Result<Self> {
        Ok(match Shape::of(bag)? {
            Shape::Joined => Self::Joined(Output::create(path)?),
            Shape::Parts(files) => Self::Parts(PartsFolder::create(path, files)?),
            Shape::Places => Self::Places(Places::create(path)?.into()),
        })
    }

    pub fn take(&mut self, part: Data) -> Result<()> {
        match self {
            Self::Joined(output) => Ok(part.write_to(output)?),
            Self::Parts(folder) => folder.take(&part),
            Self::Places(places) => places.take(part),
        }
    }

    /// Whether `place` will serve for every part.
    pub fn places_parts(&self) -> bool {
        matches!(self, Self::Parts(_)) || matches!(self, Self::Joined(output) if output.is_plain_file())
    }

    /// In place of `take`, for a part that its holder can write. `None` if it must be taken.
    pub fn place(&mut self, bytes: u64) -> Result<Option<Vec<Placement>>> {
        let whole = |(path, offset)| vec![Placement { range: 0..bytes, path, offset }];
        match self {
            Self::Joined(output) => Ok(output.leave_room(bytes)?.map(whole)),
            Self::Parts(folder) => {
                Ok(Some(folder.next_file(bytes)?.map(|(_, path)| whole((path, 0))).unwrap_or_default()))
            }
            Self::Places(places) => places.place(bytes),
        }
    }

    pub fn publish(self, status: &JobStatus) -> Result<()> {
        match self {
            Self::Joined(output) => Ok(output.publish()?),
            Self::Parts(folder) => {
                folder.publish().map(|()| counter_rows(status).for_each(|counter| say!("{counter}")))
            }
            Self::Places(places) => places.publish(),
        }
    }
}
