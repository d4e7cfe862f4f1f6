//! Finding a disk to spill to.

use crate::variable;
use anyhow::Result;
use gleaner_core::bad_input;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

/// The names under which sites announce a node's or a job's own disk.
pub const SCRATCH_VARIABLES: [&str; 6] =
    ["TMPDIR", "SLURM_TMPDIR", "PBS_JOBFS", "LOCAL_SCRATCH", "LSCRATCH", "SCRATCH_LOCAL"];

const USUAL_FOLDERS: [&str; 5] = ["/var/tmp", "/tmp", "/scratch", "/local", "/localscratch"];

/// As statfs reports them: tmpfs and ramfs.
const RAM_TYPES: [u32; 2] = [0x0102_1994, 0x8584_58f6];

/// NFS, Lustre, GPFS, BeeGFS, Ceph, PanFS, CIFS, SMB2, AFS and FUSE.
const NETWORK_TYPES: [u32; 10] = [
    0x6969,
    0x0bd0_0bd0,
    0x4750_4653,
    0x1983_0326,
    0x00c3_6400,
    0xaad7_aaea,
    0xff53_4d42,
    0xfe53_4d42,
    0x5346_414f,
    0x6573_5546,
];

/// Checks that spills can go to this folder. One in RAM passes only if the user chose it.
pub fn check_scratch(folder: &Path, is_default: bool) -> Result<()> {
    let refuse =
        |cause: String| bad_input!("cannot spill to {}: {cause}; choose a disk with --scratch", folder.display());
    let kind =
        file_system_type(folder).and_then(|kind| tempfile::tempfile_in(folder)?.write_all(&[1; 8192]).map(|()| kind));
    if RAM_TYPES.contains(&kind.map_err(|error| refuse(error.to_string()))?) && is_default {
        return Err(refuse("it is held in RAM".into()));
    }
    Ok(())
}

pub fn default_scratch() -> Result<PathBuf> {
    let announced = SCRATCH_VARIABLES.into_iter().filter_map(variable);
    best_of(&announced.chain(USUAL_FOLDERS.map(PathBuf::from)).collect::<Vec<_>>())
}

fn best_of(folders: &[PathBuf]) -> Result<PathBuf> {
    let usable = || folders.iter().filter(|folder| check_scratch(folder, true).is_ok());
    let is_local = |folder: &&PathBuf| file_system_type(folder).is_ok_and(|kind| !NETWORK_TYPES.contains(&kind));
    usable().find(is_local).or_else(|| usable().next()).cloned().ok_or_else(|| {
        let tried = folders.iter().map(|folder| folder.to_string_lossy()).collect::<Vec<_>>().join(", ");
        bad_input!(
            "found no disk to spill to: each of {tried} is missing, read-only or in RAM; choose one with --scratch"
        )
    })
}

fn file_system_type(folder: &Path) -> io::Result<u32> {
    Ok(rustix::fs::statfs(folder)?.f_type as u32)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ram_is_used_only_on_request() {
        assert!(check_scratch(Path::new("/dev/shm"), false).is_ok());
        assert!(check_scratch(Path::new("/dev/shm"), true).unwrap_err().to_string().contains("RAM"));
    }

    #[test]
    fn the_default_is_the_first_folder_on_a_disk() {
        let disk = std::env::current_exe().unwrap().parent().unwrap().to_owned();
        let folders = [disk.join("missing"), "/dev/shm".into(), disk.clone(), "/var/tmp".into()];
        assert_eq!(best_of(&folders).unwrap(), disk);
        assert!(best_of(&folders[..2]).unwrap_err().to_string().contains("--scratch"));
    }
}
