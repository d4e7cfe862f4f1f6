//! Disk space that the records hold in advance, so that another program cannot fill the disk under a commit.
//!
//! It is allocated past the ends of their own files. A separate file would have to be given up before its room was
//! used, and whatever had filled the disk would take that too.

use super::Records;
use gleaner_core::units::MIB;
use gleaner_scheduler::Change;
use std::fs::File;
use std::io;
use std::path::Path;

const GROWING_FILES: [&str; 2] = ["db", "values"];
/// For each file. With it the coordinator goes on answering, and `job forget` works, after it has begun to refuse blocks.
const RESERVE_BYTES: u64 = 4 * MIB;
/// A commit may open a new segment, and may write a whole page again for each of a few records.
const SLACK_BYTES: u64 = MIB;
const WRITES_OF_A_BYTE_MAX: u64 = 4;
const BYTES_PER_CHANGE: usize = 64;

impl Records {
    /// For a store that is not open. Starting writes a few other files, which may need the room.
    pub fn release_reserve(folder: &Path) {
        for generation in folder.read_dir().into_iter().flatten().flatten() {
            for name in GROWING_FILES {
                let _ = open(&generation.path().join(name)).and_then(|(file, length)| file.set_len(length));
            }
        }
    }

    /// Renews the reserve as far as the disk allows, and returns whether a commit of these changes fits.
    pub fn make_room_for(&self, changes: &[Change]) -> bool {
        let bytes = |change: &Change| match change {
            Change::Put { key, value } => key.len() + value.len() + BYTES_PER_CHANGE,
            Change::Delete { prefix } => prefix.len() + BYTES_PER_CHANGE,
        };
        let needed = SLACK_BYTES + WRITES_OF_A_BYTE_MAX * changes.iter().map(bytes).sum::<usize>() as u64;
        let paths = GROWING_FILES.map(|name| self.current().folder.join(name));
        // What is needed comes first, or one file's reserve could take what the other lacks.
        let fits = paths.iter().all(|path| hold(path, needed));
        if fits {
            paths.iter().for_each(|path| _ = hold(path, RESERVE_BYTES));
        }
        fits
    }
}

/// False if the file cannot grow by this much. Where room cannot be held, it is only looked for.
fn hold(path: &Path, bytes: u64) -> bool {
    #[cfg(target_os = "linux")]
    if let Ok((file, length)) = open(path) {
        use rustix::fs::{FallocateFlags, fallocate};
        use rustix::io::Errno;
        // The last segment may not have been written to its end.
        let start = length.saturating_sub(SLACK_BYTES);
        match fallocate(file, FallocateFlags::KEEP_SIZE, start, length - start + bytes) {
            Ok(()) => return true,
            Err(Errno::NOSPC | Errno::DQUOT) => return false,
            Err(_) => {}
        }
    }
    // Any other fault is the commit's to report.
    !fs4::available_space(path).is_ok_and(|free| free < bytes)
}

fn open(path: &Path) -> io::Result<(File, u64)> {
    let file = File::options().write(true).open(path)?;
    let length = file.metadata()?.len();
    Ok((file, length))
}
