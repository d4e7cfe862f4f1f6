//! Where the parts of a job's result go, in order. Nothing shows in a file or a folder until all have come.

mod parts_folder;
mod places;

use crate::commands::counter_rows;
use crate::files::Output;
use anyhow::Result;
use gleaner_core::{Data, Encoded, JobStatus, say};
use gleaner_scheduler::bags::{Builtin, Flow, MapReducePlan, Start};
pub use parts_folder::PartsFolder;
pub use places::Places;
use std::path::Path;

pub enum Delivery {
    Joined(Output),
    Parts(PartsFolder),
    Places(Box<Places>),
}

impl Delivery {
    /// The one that suits a job of this description.
    pub fn create(bag: &Encoded, path: &Path) -> Result<Self> {
        Ok(match bag.decode()? {
            Builtin::Flow(Flow { start: Start::Net { .. }, .. }) => Self::Places(Places::create(path)?.into()),
            Builtin::Flow(Flow { start: Start::MapReduce(MapReducePlan { part_files: Some(files), .. }), .. }) => {
                Self::Parts(PartsFolder::create(path, files)?)
            }
            _ => Self::Joined(Output::create(path)?),
        })
    }

    pub fn take(&mut self, part: Data) -> Result<()> {
        match self {
            Self::Joined(output) => Ok(part.write_to(output)?),
            Self::Parts(folder) => folder.take(&part),
            Self::Places(places) => places.take(part),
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
