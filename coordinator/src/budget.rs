//! How `--memory` is shared out.

use anyhow::Result;
use gleaner_core::units::MIB;
use gleaner_core::{Pager, machine};
use gleaner_kernels::Workspace;

/// With less than this, a further thread costs more in small tasks than it gains.
const BYTES_PER_THREAD_MIN: u64 = 8 * MIB;

/// Half is for the threads to work in, and half holds data between tasks.
#[derive(Clone)]
pub struct Budget {
    pub total_bytes: u64,
    pub threads: u16,
    pub pager: Pager,
}

impl Budget {
    pub fn new(memory_bytes: Option<u64>, threads_wanted: u16) -> Self {
        let total_bytes = memory_bytes.unwrap_or_else(machine::default_memory_bytes);
        let threads = (total_bytes / BYTES_PER_THREAD_MIN).clamp(1, threads_wanted.into()) as u16;
        Self { total_bytes, threads, pager: Pager::new(total_bytes / 2, machine::scratch_folder()).naming_files() }
    }

    pub fn bytes_per_thread(&self) -> u64 {
        self.total_bytes / 2 / u64::from(self.threads)
    }

    pub fn workspace(&self) -> Result<Workspace> {
        Workspace::new(self.bytes_per_thread(), self.pager.clone())
    }
}
