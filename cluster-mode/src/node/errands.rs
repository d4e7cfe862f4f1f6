//! Writing results and saved blocks to the shared file system.

use super::work::Workshop;
use crate::protocol::Errand;
use anyhow::{Context, Result};
use gleaner::site::{Placement, write_task_folder};
use gleaner_core::Data;
use std::fs::File;
use std::io::{self, BufWriter, Seek, SeekFrom};
use std::path::Path;

const BUFFER_BYTES: usize = 1 << 20;

pub fn perform(workshop: &Workshop, errand: Errand, spans_machines: bool) -> Result<()> {
    match errand {
        Errand::Part(section, placements) => {
            let part: Data = workshop.open(&[&section])?.into_iter().collect();
            let write = |Placement { range, path, offset }: &Placement| {
                write_at(&part.slice(range.clone()), path, *offset, spans_machines)
                    .map_err(|error| unwritable(path, error))
            };
            placements.iter().try_for_each(write)
        }
        Errand::TaskFolder(sections, folder) => {
            let opened = workshop.open(&sections.each_ref())?;
            write_task_folder(&folder, [&opened[0], &opened[1], &opened[2]]).map_err(|error| match error.downcast() {
                Ok(error) => unwritable(&folder, error),
                Err(error) => error,
            })
        }
        Errand::Save(serials, path) => {
            let blocks = serials
                .iter()
                .map(|serial| workshop.block(*serial))
                .collect::<Option<Data>>()
                .context("a block has gone")?;
            save(&blocks, &path).map_err(|error| unwritable(&path, error))
        }
    }
}

/// The file's content is durable when this returns.
pub fn save(data: &Data, path: &Path) -> io::Result<()> {
    let mut file = BufWriter::with_capacity(BUFFER_BYTES, File::create(path)?);
    data.write_to(&mut file)?;
    file.into_inner()?.sync_all()
}

fn write_at(data: &Data, path: &Path, offset: u64, spans_machines: bool) -> io::Result<()> {
    let mut options = File::options();
    // NFS would otherwise write back whole pages, over a neighbour's bytes, and report a failure only at the close.
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::custom_flags(&mut options, if spans_machines { libc::O_DSYNC } else { 0 });
    let mut file = options.write(true).open(path)?;
    file.seek(SeekFrom::Start(offset))?;
    data.write_to(&mut file)
}

fn unwritable(path: &Path, error: io::Error) -> anyhow::Error {
    let advice =
        if error.kind() == io::ErrorKind::NotFound { "; it must be on a file system that all nodes share" } else { "" };
    anyhow::anyhow!("cannot write {}: {error}{advice}", path.display())
}
