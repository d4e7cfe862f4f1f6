//! Facts about this machine, and the defaults that follow from them.

use crate::units::GIB;
use anyhow::{Context, Result};
use std::env;
use std::path::PathBuf;
use std::sync::LazyLock;

/// What a worker may keep on disk, unless it is told otherwise.
pub const DEFAULT_DISK_BYTES: u64 = 10 * GIB;
/// The share of the memory that work may take, unless it is told otherwise.
pub const DEFAULT_MEMORY_PERCENT: u8 = 50;

pub fn cores() -> u16 {
    std::thread::available_parallelism().map_or(1, |cores| cores.get().min(u16::MAX.into()) as u16)
}

/// The machine's memory, or the container's limit if that is lower.
pub fn memory_bytes() -> u64 {
    static BYTES: LazyLock<u64> = LazyLock::new(|| {
        let mut system = sysinfo::System::new();
        system.refresh_memory();
        system.cgroup_limits().map_or(system.total_memory(), |limits| limits.total_memory)
    });
    *BYTES
}

pub fn default_memory_bytes() -> u64 {
    memory_bytes() * u64::from(DEFAULT_MEMORY_PERCENT) / 100
}

pub fn platform() -> String {
    format!("{}-{}", env::consts::OS, env::consts::ARCH)
}

/// The NVIDIA devices that are present. Other makers' must be declared.
pub fn gpus() -> u16 {
    (0..64).filter(|number| std::path::Path::new(&format!("/dev/nvidia{number}")).exists()).count() as u16
}

pub fn host_name() -> String {
    gethostname::gethostname().to_string_lossy().into_owned()
}

/// The per-user folder for identity, settings and cache.
pub fn home() -> Result<PathBuf> {
    folder_from_environment("GLEANER_HOME")
        .or_else(|| Some(dirs::data_local_dir()?.join("gleaner")))
        .context("cannot find your home folder; set GLEANER_HOME")
}

/// Of a client that this user runs.
pub fn client_folder() -> Result<PathBuf> {
    Ok(home()?.join("client"))
}

/// Where data spills by default. `/tmp` is avoided because it is often held in RAM.
pub fn scratch_folder() -> PathBuf {
    folder_from_environment("TMPDIR").unwrap_or_else(|| if cfg!(unix) { "/var/tmp".into() } else { env::temp_dir() })
}

fn folder_from_environment(variable: &str) -> Option<PathBuf> {
    env::var_os(variable).filter(|value| !value.is_empty()).map(PathBuf::from)
}
