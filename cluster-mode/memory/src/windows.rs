//! Small reusable buffers that streams pass through.

use anyhow::Result;
use gleaner_verbs::{Device, Memory};
use parking_lot::Mutex;
use std::sync::Arc;

/// Small enough to stay in a core's own cache between being filled and being used.
pub const WINDOW_BYTES: usize = 256 << 10;
pub const SPARE_WINDOWS_MAX: usize = 64;

/// The last one given back is the first taken, being the most likely to be in cache.
pub struct Windows {
    device: Option<Arc<Device>>,
    spare: Mutex<Vec<Memory>>,
}

impl Windows {
    pub fn new(device: Option<Arc<Device>>) -> Self {
        Self { device, spare: Mutex::default() }
    }

    pub fn take(&self) -> Result<Memory> {
        let spare = self.spare.lock().pop();
        spare.map_or_else(|| Memory::new(WINDOW_BYTES, self.device.as_ref()), Ok)
    }

    pub fn give_back(&self, window: Memory) {
        let mut spare = self.spare.lock();
        if spare.len() < SPARE_WINDOWS_MAX {
            spare.push(window);
        }
    }
}
