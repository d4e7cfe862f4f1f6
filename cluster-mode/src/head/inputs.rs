//! A job's inputs, as nodes can get at them. They read plain files themselves, and the head offers the rest.

use super::crew::Crew;
use crate::section::Stretch;
use anyhow::{Context, Result, ensure};
use gleaner_core::{Data, Stamp, Urgency};
use gleaner_memory::Sealed;
use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::io::{BufWriter, IntoInnerError};
use std::path::PathBuf;

/// As much as the newline that a file lacked.
const INLINE_BYTES_MAX: u64 = 256;
/// Stretches that are smaller than this on average, as small files are, are copied together to be offered as one.
const OFFERED_BYTES_MIN: u64 = 64 << 10;

#[derive(Default)]
pub struct Inputs {
    /// The head offers them for as long as it keeps these.
    offered: Vec<Sealed>,
    /// A name such as `/dev/stdin` means something else on a node.
    real_paths: HashMap<PathBuf, (PathBuf, Stamp)>,
}

impl Inputs {
    pub fn describe(&mut self, section: &Data, crew: &Crew) -> Result<Vec<Stretch>> {
        let (mut stretches, mut unfiled) = (Vec::new(), Data::default());
        for (stretch, location) in section.stretches() {
            let Some((path, range)) = location else {
                unfiled.append(stretch);
                continue;
            };
            stretches.extend(self.offer(std::mem::take(&mut unfiled), crew)?);
            let (path, stamp) = match self.real_paths.entry(path) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => {
                    let real =
                        new.key().canonicalize().with_context(|| format!("cannot find {}", new.key().display()))?;
                    ensure!(
                        real.to_str().is_some(),
                        "nodes cannot be told of {}, whose name is not UTF-8",
                        real.display()
                    );
                    new.insert((real.clone(), Stamp::of(&real.metadata()?)))
                }
            };
            stretches.push(Stretch::File((path.clone(), range), Some(*stamp)));
        }
        stretches.extend(self.offer(unfiled, crew)?);
        Ok(stretches)
    }

    fn offer(&mut self, mut data: Data, crew: &Crew) -> Result<Option<Stretch>> {
        if data.len() <= INLINE_BYTES_MAX {
            return Ok((!data.is_empty()).then(|| data.read(0..data.len())).transpose()?.map(Stretch::Bytes));
        }
        if data.len() / (data.stretches().count() as u64) < OFFERED_BYTES_MIN {
            let mut pages = BufWriter::new(crew.budget.pager.writer(data.len(), Urgency::Later));
            data.write_to(&mut pages)?;
            data = pages.into_inner().map_err(IntoInnerError::into_error)?.finish();
        }
        Ok(Some(Stretch::Remote(self.offered.push_mut(crew.member.seal(data)?).object().clone())))
    }
}
