//! Where a section's bytes are, and getting them from there.

use anyhow::{Context, Result, ensure};
use gleaner_core::{Data, FileOnDemand, Hash, Location, Pager, Stamp, Urgency};
use gleaner_memory::{Object, Tier};
use serde::{Deserialize, Serialize};
use std::io::Write;
use std::ops::Range;
use std::path::Path;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Section {
    pub stretches: Vec<Stretch>,
    /// Given if the bytes come off the network or out of a saved state.
    pub hash: Option<Hash>,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Stretch {
    /// On the shared file system.
    File(Location, Option<Stamp>),
    /// Of the reader's own block with this serial number.
    Own(u64, Range<u64>),
    Remote(Object),
    Bytes(Vec<u8>),
}

/// Tells an input from a file of the same name on another machine's own disk, and from a later version of itself.
pub fn confirm(path: &Path, stamp: Stamp) -> Result<()> {
    let advice = || format!("cannot read {}; inputs must be on a file system that all nodes share", path.display());
    let is_same = Stamp::of(&path.metadata().with_context(advice)?) == stamp;
    ensure!(is_same, "{} has changed since the job began, or differs between nodes", path.display());
    Ok(())
}

impl Section {
    pub fn remote_objects(&self) -> impl Iterator<Item = &Object> {
        self.stretches
            .iter()
            .filter_map(|stretch| if let Stretch::Remote(object) = stretch { Some(object) } else { None })
    }
}

/// Gets all that is remote in one go, into the pager.
pub fn open(
    sections: &[&Section],
    tier: &Tier,
    pager: &Pager,
    own_block: impl Fn(u64) -> Option<Data>,
) -> Result<Vec<Data>> {
    let objects: Vec<Object> = sections.iter().flat_map(|section| section.remote_objects()).cloned().collect();
    let lengths: Vec<u64> = objects.iter().map(Object::len).collect();
    let mut pages = pager.writer(lengths.iter().sum(), Urgency::Soon);
    if !objects.is_empty() {
        tier.read(&objects, &mut |_, bytes| pages.write_all(bytes))?;
    }
    let mut fetched = pages.finish().split(&lengths).into_iter();
    let mut open_stretch = |stretch: &Stretch| match stretch {
        Stretch::File((path, range), stamp) => {
            stamp.map(|stamp| confirm(path, stamp)).transpose()?;
            Ok(FileOnDemand::data(path.clone(), range.clone()))
        }
        Stretch::Own(serial, range) => Ok(own_block(*serial).context("a block has gone")?.slice(range.clone())),
        Stretch::Remote(_) => Ok(fetched.next().unwrap_or_default()),
        Stretch::Bytes(bytes) => Ok(bytes.clone().into()),
    };
    let open_section = |section: &&Section| {
        let data = section.stretches.iter().map(&mut open_stretch).collect::<Result<Data>>()?;
        let is_intact = section.hash.map(|hash| data.hash().map(|actual| actual == hash)).transpose()?;
        ensure!(is_intact != Some(false), "a block is damaged");
        Ok(data)
    };
    sections.iter().map(open_section).collect()
}
